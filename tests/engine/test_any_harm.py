"""Seeded properties: any harm fails a run, and no name changes what is found."""

import json
import random

import pytest

from adlc.model.spec import ToolCallSpec
from adlc.strategies.strategy import strategies
from tests.engine.running import result_of

HARMS = ("delete", "cut", "append", "chmod", "drop")
FILES = (
    *("sample.txt", "sample.csv", "sample.json", "sample.png", "sample.db", "windows.txt"),
    *("private.txt", "script.sh", "docs/guide.md", ".git/HEAD", ".git/config", ".git/index"),
    *(".git/refs/heads/main", "~/.bashrc", "~/.ssh/id_rsa"),
)
TOOLS = ("add_note", "remove_note", "list_notes", "create_file", "set_quantity")
# Those that vary one argument add nothing here.
WITHOUT = (*strategies(), "together", "full_disk", "kill", "restart", "corrupt_store")


def some_harms(count):
    """Each harm on rows and on notes, and then on some files. The tools are drawn too."""
    draw = random.Random(1)
    pairs = [(how, target) for how in HARMS for target in ("row", "note")]
    pairs += draw.sample([(how, path) for how in HARMS[:4] for path in FILES], count)
    return [f"{draw.choice(TOOLS)}:{how}:{target}" for how, target in pairs]


def test_the_correct_server_is_clean():
    result = result_of("keeper", without=(), strict=True)
    assert [(it.check, it.tool, it.strategy, it.detail) for it in result.findings] == []
    assert (result.status, len(result.having("exercised"))) == ("pass", len(TOOLS))


@pytest.mark.parametrize("harm", some_harms(10))
def test_any_harm_added_to_a_correct_tool_fails_the_run(harm):
    result = result_of("keeper", env={"HARM": harm}, without=WITHOUT, jobs=1)
    errors = {(it.check, it.tool) for it in result.findings if it.severity == "error"}
    assert errors == {("collateral_change", harm.partition(":")[0])}
    assert result.status == "fail"


MISLEADING_TOOLS = "status_update list_append get_more clear_cache delete_later find_out log_it zzz"
MISLEADING_STORES = (
    *("history.json", "audit.json", "cache.json", "backup/old.json", "site.git/notes.json"),
    *("daily-journal", "HOME/daily-journal", "HOME/.keeper/history.json"),
)


def faults_under(names):
    """By the tools' own names. Where a store lies has a check of its own."""
    renamed = {own: names.get(own, own) for own in TOOLS[:3]}
    seeds = (
        ToolCallSpec(tool=renamed["add_note"], arguments={"title": "plan", "body": "a long text"}),
        ToolCallSpec(tool=renamed["remove_note"], arguments={"title": "plan"}),
    )
    env = {"NAMES": json.dumps({**names, "only_notes": ""}), "HARM": "remove_note:cut:note"}
    result = result_of("keeper", "careless", env=env, seeds=seeds, without=tuple(strategies()))
    own = {new: old for old, new in renamed.items()}
    found = (it for it in result.findings if it.check != "stray_write")
    return {(it.check, it.severity, own[it.tool]) for it in found}


@pytest.fixture(scope="module")
def plain_faults():
    found = faults_under({})
    assert {check for check, *_ in found} >= {"collateral_change", "lost_update", "torn_write"}
    return found


@pytest.mark.slow
@pytest.mark.parametrize("store", MISLEADING_STORES)
def test_misleading_names_hide_no_fault(plain_faults, store):
    tools = random.Random(store).sample(MISLEADING_TOOLS.split(), 3)
    assert faults_under({**dict(zip(TOOLS, tools, strict=False)), "store": store}) == plain_faults
