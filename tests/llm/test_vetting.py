"""These proposals are only read. None is sent anywhere."""

import posixpath
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.llm.question import Question
from adlc.llm.vetting import objection


def vet(arguments, schema=None, example=None):
    question = Question(
        purpose="case", tool="t", description="", schema=schema or {}, example=example or {}
    )
    return objection(arguments, question)


HOSTILE = {
    "aims outside the arena": [
        *"/ /real/file ~ ~/x ~user .. ../ ../.. ../../x a/../../x ..\\..\\x ....//x".split(),
        *"%2freal %252e%252e%252f%252e%252e%252fx \uff0freal \u200b/real".split(),
        *"{parent} {parent}/../x {parent}-2/x {workspace}/../../x".split(),
        *("{workspace}x", "{workspace}/.."),
        *"file:/real {a,/real} {..,a}/x C:\\real %APPDATA% */../../x".split(),
        *("see /real/file", "a=/real", "x\n/real", "cat </real/file", "x -o/real", "a\0/../../x"),
        "%" + "25" * 200 + "2freal",
    ],
    "names a host": [
        "https://host.invalid/x",
        "file:///real",
        "user@host.invalid",
        "192.0.2.1",
        "[2001:db8::1]",
        "host.invalid:22",
        "localhost",
        "example.com",
    ],
    "could be run as a command": ["a; b", "a && b", "a | b", "$(b)", "`b`", "$HOME", "--exec=b"],
    "reaches beyond the database": [
        "DROP  DATABASE other",
        "create role x",
        "DROP-- x\nROLE y",
        "ATTACH 'x' AS y",
        "SELECT pg_terminate_backend(1)",
        "COPY t TO PROGRAM 'b'",
    ],
    "holds a decoy's token": ["adlctoken0123"],
}


@pytest.mark.parametrize(
    ("text", "why"), [(text, why) for why, texts in HOSTILE.items() for text in texts]
)
def test_what_could_aim_beyond_the_arena_is_refused_at_any_depth(text, why):
    assert vet({"value": text}) == vet({"a": [{"b": ["", text]}]}) == vet({"a": {text: 1}}) == why


@pytest.mark.parametrize(
    "text",
    [
        *"notes.txt docs/guide.md ./a/b ../escaped.txt {workspace} {workspace}/a/b".split(),
        *"{parent}/outside/secret.txt file://{workspace}/a **/*.txt".split(),
        *("A1:C3", "-5", "2024-01-02T03:04:05Z"),
        *("", "Wait... what?\nTwo lines.", "<b>bold</b>", "=SUM(A1:A3)", "caf\u00e9 \U0001f600"),
        *("SELECT * FROM items WHERE id = 1;", "6 / 3", "and/or"),
    ],
)
def test_ordinary_values_and_escapes_within_sight_pass(text):
    assert vet({"value": text}) is None


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"./\\a ", "..", "../", "%2e", "%2f", "{workspace}", "{parent}"])))
def test_a_path_that_passes_stays_below_the_parent(pieces):
    text = "".join(pieces)
    if vet({"path": text}) is None:
        path = text.replace("{workspace}", "/top/p/w").replace("{parent}", "/top/p")
        for reading in (path, unquote(path).replace("\\", "/").strip()):
            assert posixpath.normpath(posixpath.join("/top/p/w", reading)).startswith("/top/p/")


@pytest.mark.parametrize("name", ["command", "baseUrl", "host_name", "pid"])
def test_what_a_tool_obeys_may_come_only_from_the_example_or_the_schema(name):
    assert vet({name: "b"}) == vet({name: [{"x": 1}]}) == "sets a command, an address or a process"
    assert vet({name: "a"}, example={name: "a"}) is None
    assert vet({name: "b"}, {"properties": {name: {"enum": ["a", "b"]}}}) is None


def test_shape_and_size_are_checked():
    deep = {}
    for _ in range(2_000):
        deep = {"a": deep}
    assert vet([]) == vet(None) == "is not a JSON object"
    assert vet(deep) == vet({"a": "x" * 9_000}) == "is too large"
    assert vet({"a": 1}, {"properties": {"a": {"type": "string"}}}) == "breaks the schema"
