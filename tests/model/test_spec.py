import enum
import json
from pathlib import Path

import pytest

from adlc import Case, Creates, FilesystemProbe, InputError, NoChange, ToolCallSpec
from adlc.model.documents import format_json, parse_json, read_json
from adlc.model.fields import Location
from tests.support import ROOT, write_tree


@pytest.fixture
def written(tmp_path):
    return {
        "server": "fs",
        "tool": "write_file",
        "arguments": {"path": "notes.txt", "\ud800": ["\ud800", 10**400, None]},
        "workspace": str(tmp_path),
        "expectation": [
            {"kind": "creates", "paths": ["notes.txt"]},
            {"kind": "no_change", "probe": "db"},
        ],
        "probes": [{"kind": "sqlite", "path": "app.db"}],
    }


def test_a_spec_and_a_case_go_through_json_unchanged(written):
    spec = ToolCallSpec.from_json(written)
    assert spec.expectations == (Creates("notes.txt"), NoChange(probe="db"))
    assert spec.to_json() == written
    case = Case.baseline(spec)
    assert case.id == "write_file:baseline:0"
    assert Case.from_json(parse_json(format_json(case.to_json()), "f")) == case


def test_the_samples_of_the_first_format_open(tmp_path):
    spec, case = (read_json(ROOT / f"tests/formats/{name}-1.json") for name in ("spec", "case"))
    spec["workspace"] = case["spec"]["workspace"] = str(tmp_path)
    for sample, opened in (
        (spec, ToolCallSpec.from_json(spec)),
        (case["spec"], Case.from_json(case).spec),
    ):
        assert (opened.tool, opened.arguments) == (sample["tool"], sample["arguments"])
        assert opened.expectations


def test_a_spec_keeps_a_plain_copy_of_its_arguments():
    class Mode(enum.StrEnum):
        FAST = "fast"

    arguments = {"paths": [Path("a")], "pair": (1, True), Mode.FAST: Mode.FAST}
    spec = ToolCallSpec(tool="t", arguments=arguments)
    arguments["paths"].clear()
    spec.to_json()["arguments"]["pair"].clear()
    assert repr(spec.arguments) == "{'paths': ['a'], 'pair': [1, True], 'fast': 'fast'}"


def test_a_list_of_one_expectation_is_that_expectation():
    assert ToolCallSpec(tool="t", expectation=[NoChange()]).expectation == NoChange()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tool": ""}, "name of a tool"),
        ({"arguments": ["a"]}, "are a mapping"),
        ({"arguments": {"a": b"x"}}, "holds bytes"),
        ({"arguments": {1: "x"}}, "a key that is no string"),
        ({"arguments": {"a": json.loads("[" * 96 + "]" * 96)}}, "nested deeper"),
        ({"workspace": 5}, "not a folder's path"),
        ({"workspace": ""}, "not a folder's path"),
        ({"expectation": NoChange}, "not an expectation"),
        ({"expectation": "no_change"}, "not an expectation"),
        ({"expectation": [NoChange(), Creates("a")]}, "the same probe"),
        ({"probes": [FilesystemProbe(".")]}, "give a probe itself to Harness"),
    ],
)
def test_a_spec_made_wrongly_says_so(given, message):
    with pytest.raises(InputError, match=message):
        ToolCallSpec(**{"tool": "t", **given})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"argumnets": {}}, "unknown key 'argumnets'; did you mean 'arguments'?"),
        ({"tool": None}, "tool: missing"),
        ({"arguments": "{}"}, "arguments: Expected `object`, got `str`"),
        ({"expectation": []}, "expectation: missing"),
        ({"workspace": None}, "workspace: missing"),
        ({"workspace": "file:///tmp/x"}, "workspace: 'file:///tmp/x' is a URL"),
        ({"workspace": "/no/such"}, "workspace: /no/such does not exist"),
        ({"workspace": __file__}, f"workspace: {__file__} is not a folder"),
        ({"probes": ["sqlite"]}, "probes[0]: expected an object"),
        ({"format": 2, "novel": 1}, "format: 2 needs a newer adlc"),
    ],
)
def test_a_spec_written_wrongly_names_the_place(written, change, message):
    with pytest.raises(InputError) as raised:
        ToolCallSpec.from_json(written | change, Location("spec.json"))
    assert str(raised.value).startswith(f"spec.json: {message}")


def test_a_relative_workspace_is_beside_the_file_or_here(written, tmp_path, monkeypatch):
    write_tree(tmp_path, dict.fromkeys(["specs/beside", "here", "both", "specs/both"]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    def found(name):
        return ToolCallSpec.from_json(written | {"workspace": name}, Location("specs/s")).workspace

    assert found("beside/") == tmp_path / "specs/beside"
    assert found("./here") == found("~/here") == tmp_path / "here"
    with pytest.raises(InputError, match="give the whole path"):
        found("both")


def test_a_seed_needs_only_a_tool():
    assert ToolCallSpec.from_json({"tool": "t"}, as_seed=True) == ToolCallSpec(tool="t")
