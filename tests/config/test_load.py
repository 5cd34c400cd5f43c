import re
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.config.file import MAX_CHARACTERS
from adlc.config.keys import KEYS
from adlc.model.errors import InputError
from adlc.model.expectation import Creates
from adlc.model.finding import Acceptance
from adlc.model.snapshot import Limits
from tests.config.loading import load_settings
from tests.support import write_tree

CLEAN = '''\
command = ["node", "sérver.js", "{workspace}"]
read_only = true
settle = "50ms"
specs = ["specs/a.json"]
fixture = "specs"

[limits]
max_bytes = "1MiB"

[[seeds]]
tool = "write"
arguments = { text = """a
b""" }
expectation = { kind = "creates", paths = ["a"] }

[[probes]]
kind = "sqlite"
path = "app.db"

[[accept]]
id = "crash-0123456789"
reason = "known"
'''
FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "dashes": CLEAN.replace("read_only", "read-only").replace("max_bytes", "maxBytes"),
    "letter case": CLEAN.replace("[[seeds]]", "[[Seeds]]").replace("creates", "Creates"),
    "singular": CLEAN.replace('specs = ["specs/a.json"]', 'spec = "./specs/a.json"'),
    "one line": re.sub("command = .*", "command = \"node 'sérver.js' {workspace}\"", CLEAN),
    "limit at the top": CLEAN.replace("[limits]\n", ""),
    "pasted from pyproject": "[tool.adlc]\n" + re.sub(r"(?m)^(\[+)", r"\1tool.adlc.", CLEAN),
}


def loaded(folder, text, name="adlc.toml"):
    return load_settings(write_tree(folder, {name: text, "specs/a.json": '{"tool": "read"}'}))


def test_a_file_gives_settings_with_paths_relative_to_it(tmp_path):
    got = loaded(tmp_path, CLEAN)
    assert (got.project, got.fixture) == (tmp_path, tmp_path / "specs")
    assert (got.read_only, got.settle, got.limits) == (True, 0.05, Limits(max_bytes=2**20))
    assert [seed.tool for seed in got.seeds] == ["write", "read"]
    assert got.seeds[0].expectation == Creates(["a"])
    assert got.probes[0].declaration == {"kind": "sqlite", "path": "app.db"}
    assert got.accept == {"crash-0123456789": Acceptance("known")}
    assert load_settings(tmp_path / "specs") == load_settings(tmp_path / "adlc.toml") == got


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_the_same_however_it_was_saved(tmp_path, form):
    assert loaded(tmp_path, FORMS[form]) == loaded(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stirct = true", "unknown key 'stirct'; did you mean 'strict'"),
        ("[limits]\nmax_file = 1", "limits: unknown key 'max_file'; did you mean 'max_files'"),
        ("[limits]\nmax_files = 1\nstrict = true", "strict.*above the first"),
        ('[[accept]]\nid = "a"\nreason = "b"\njobs = 2', "jobs.*above the first"),
        ('[[seeds]]\ntool = "a"\nargument = {}', r"seeds\[0\]: .*did you mean 'arguments'"),
        ('[[accept]]\nid = "a"', r"accept\[0\].reason: missing; say why"),
        ('[[accept]]\nid = "a"\nreason = " "', r"accept\[0\].reason: missing"),
        ('accept = ["a"]', "expected a table"),
        ('accept = [{id = "a", reason = "b"}, {id = "A", reason = "c"}]', "already accepted"),
        ("jobs = 1\njobs = 2\n", "not TOML.*line 2"),
        ("read_only = true\nread-only = false", "read_only: duplicate key"),
        ("max_files = 1\n[limits]\nmax_files = 2", "already set"),
        ('strict = "maybe"', "strict: expected true or false"),
        ("strict = True", "not TOML.*line 1.*strict = True"),
        ("jobs = true", "jobs: expected"),
        ("timeout = inf", "timeout: expected"),
        ("command = []", "command: expected a list of words"),
        ('command = "a \'b"', "command: no closing quotation"),
        ("format = 2", "newer adlc"),
        ('[[probes]]\nkind = "http"\nurl = 2026-01-01', r"probes\[0\]: .*date"),
        ("a = " + "[" * 5_000, "nested"),
        ("a." * 50_000 + "a = 1", "nested"),
        ("a = {" + "a." * 50_000 + "a = 1}", "nested"),
        ("seeds = {tool = 'a', arguments = {a = " + "[" * 150 + "]" * 150 + "}}", "nested"),
        ("#" * (MAX_CHARACTERS + 1), "longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"adlc.toml: .*{cause}"):
        loaded(tmp_path, text)


VALUES = st.recursive(
    st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.text("0129./mskB${} '", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


@given(VALUES)
def test_any_value_is_read_or_refused_and_never_crashes(value):
    for key in KEYS.values():
        with suppress(InputError):
            assert key.read(value) is not None


def test_settings_load_without_click():
    code = "import sys, adlc.config.load; sys.exit('click' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
