import json
import re
import shlex

import click
import pytest

from adlc.cli.options import current_choices, server_options
from adlc.config.starter import starter_text
from adlc.model.errors import InputError
from adlc.model.snapshot import Limits
from tests.config.loading import load_settings
from tests.support import write_tree

EVERYTHING = """
--env A=1={postgres} --env MINE --cwd sub --url http://127.0.0.1:{port}/mcp --header 'X-Team: a: b'
--spec one.json --spec two.json --tool a --skip b --fixture sub --postgres postgresql:///db
--model-url http://127.0.0.1:1/v1 --model m --proposals p.json --ignore '*.log' --strict
--read-only --contained --unconfined --timeout 2 --start-timeout 1.5m --settle 50ms --max-files 7
--max-bytes 2KiB --max-depth 9 --jobs 2 --shard 2/3 --findings out -- server --strict '' 'a"\\é'
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINE", "passed on")
    specs = {"one.json": '{"tool": "a"}', "two.json": '[{"tool": "b"}, {"tool": "c"}]'}
    write_tree(tmp_path, {"sub": None, **specs})


def parsed(line, give=lambda settings: settings):
    command = click.command("test")(server_options(lambda settings: give(settings)))
    return command.main(shlex.split(line), "adlc test", standalone_mode=False)


def test_every_option_reaches_the_settings(tmp_path):
    got = parsed(EVERYTHING)
    assert got.command == ("server", "--strict", "", 'a"\\é')
    assert (got.env, got.headers) == (
        {"A": "1={postgres}", "MINE": "passed on"},
        {"X-Team": "a: b"},
    )
    assert (got.cwd, got.url, got.postgres) == (
        "sub",
        "http://127.0.0.1:{port}/mcp",
        "postgresql:///db",
    )
    assert [seed.tool for seed in got.seeds] == ["a", "b", "c"]
    assert (got.tools, got.skip, got.ignore) == (("a",), ("b",), ("*.log",))
    assert (got.project, got.fixture, got.findings) == (
        tmp_path,
        tmp_path / "sub",
        tmp_path / "out",
    )
    assert (got.model.name, got.model.saved) == ("m", tmp_path / "p.json")
    assert got.strict and got.read_only and got.contained and got.unconfined
    assert (got.timeout, got.start_timeout, got.settle) == (2, 90, 0.05)
    assert (got.limits, got.jobs, got.shard) == (Limits(7, 2048, 9), 2, (2, 3))


def test_half_of_the_tools_must_be_exercised_unless_set():
    assert parsed("-- server").min_exercised == 50
    assert parsed("--min-exercised 0 -- server").min_exercised == 0


def test_only_a_strategy_that_is_off_by_default_can_be_added(tmp_path):
    assert parsed("--with Swapped-Folder -- server").with_ == ("swapped_folder",)
    with pytest.raises(InputError, match="--with: kill runs by default"):
        parsed("--with kill -- server")
    (tmp_path / "adlc.toml").write_text('with = ["swapped_folder"]')
    assert parsed("-- server").with_ == ("swapped_folder",)


def test_the_file_that_init_writes_says_the_same_as_its_options(tmp_path):
    settings, text = parsed(EVERYTHING, lambda it: (it, starter_text(current_choices())))
    (tmp_path / "adlc.toml").write_text(text, encoding="utf-8")
    assert load_settings(tmp_path) == settings
    assert str(tmp_path) not in text


def test_the_examples_in_that_file_work_once_uncommented(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "t")
    rows = parsed("server", lambda _: starter_text(current_choices())).splitlines()
    live = [
        row.removeprefix("# ") if re.search(r' = |\[\[|^# +["\]]', row) else row for row in rows
    ]
    write_tree(tmp_path, {"adlc.toml": "\n".join(live), "tests/fixture": None})
    settings = load_settings(tmp_path)
    assert settings.seeds and settings.accept and settings.strict


def test_that_file_holds_no_secrets():
    line = (
        "--env API_KEY=hunter2 --env DB={postgres} --header 'Authorization: Bearer hunter2' "
        "--postgres postgresql://me:hunter2@localhost/db --url http://localhost/?token=hunter2"
    )
    text = parsed(line, lambda _: starter_text(current_choices()))
    assert "hunter2" not in text
    assert 'API_KEY = "${API_KEY}"' in text


def test_options_override_the_file_in_a_parent_folder(tmp_path, monkeypatch):
    (tmp_path / "adlc.toml").write_text("""
        command = "old server"
        env = {A = "file", B = "file"}
        tools = ["a"]
        ignore = ["a"]
        strict = true
        timeout = 3
    """)
    monkeypatch.chdir("sub")
    got = parsed("--env B=typed --tool b --ignore b --no-strict")
    assert (got.command, got.project) == (("old", "server"), tmp_path)
    assert got.env == {"A": "file", "B": "typed"}
    assert (got.tools, got.ignore, got.strict, got.timeout) == (("b",), ("a", "b"), False, 3)
    assert got.findings == tmp_path / ".adlc" / "findings"
    assert parsed("new").project == tmp_path / "sub"


def test_another_server_never_gets_the_headers_of_the_file(tmp_path):
    text = 'url = "http://127.0.0.1:1"\nheaders = {Authorization = "${ADLC_NEVER_SET}"}'
    (tmp_path / "other.toml").write_text(text)
    got = parsed("--settings other.toml --url http://127.0.0.1:2")
    assert (got.url, got.headers) == ("http://127.0.0.1:2", {})


def test_a_client_entry_is_the_server(tmp_path):
    entries = {name: {"command": name, "env": {"A": "entry", "B": "entry"}} for name in "xy"}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": entries}))
    got = parsed("--config .mcp.json --server y --env B=typed")
    assert (got.command, got.env) == (("y",), {"A": "entry", "B": "typed"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", r"adlc test -- npx .* \{workspace\}"),
        ("--shard 0/2 s", "--shard: expected K/N"),
        ("--shard 3/2 s", "--shard: expected K/N"),
        ("--jobs 0 s", "--jobs: expected 1 to 256"),
        ("--timeout 0 s", "above zero"),
        ("--timeout nan s", "250ms"),
        ("--settle=-1 s", "250ms"),
        ("--settle 1,5 s", "250ms"),
        ("--timeout 99h s", "at most"),
        ("--max-files 1.5 s", "whole number"),
        ("--max-bytes 1ms s", "64MiB"),
        ("--url localhost:80", "http://"),
        ("--header hunter2 s", "--header: expected 'Name: value'$"),
        ("--env =1 s", "NAME=VALUE"),
        ("--env ADLC_NEVER_SET s", "ADLC_NEVER_SET is not set"),
        ("--fixture none s", "--fixture: .*none is not a folder"),
        ("--findings one.json s", "not a folder"),
        ("--spec none.json s", "none.json: No such file"),
        ("--spec https://example.invalid/a s", "a path on this machine"),
        ("--server a s", "add --config"),
        ("--config one.json s", "not both"),
        ("--settings none.toml s", "none.toml: No such file"),
    ],
)
def test_a_wrong_option_is_named_with_the_cause(line, cause):
    with pytest.raises(InputError, match=cause):
        parsed(line)
