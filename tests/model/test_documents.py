import io
import json
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc import InputError
from adlc.model import documents
from adlc.model.documents import format_json, parse_json, read_json, write_json
from adlc.model.outputs import replace_file

VALUE = {"path": "café // no /* comment */ # ,]", "items": [1, 2]}
CLEAN = json.dumps(VALUE, indent=2, ensure_ascii=False)

words = st.sampled_from(["$float", "$object", "nan", "inf", '\\"', "//", ",}", "\ud800", "a"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("// one\r" + CLEAN.replace("\n", "\r")).encode(),
        f'// "one\n# two\n/* three\n*/{CLEAN} // four'.encode(),
        CLEAN.replace("2\n  ]", "2, // last\n  ],").encode(),
    ],
    ids=range(9),
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "f").write_bytes(saved)
    assert read_json(tmp_path / "f") == VALUE


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b" // nothing\n", "the file is empty"),
        (b'{\n"a": "caf\xe9"}', "line 2: not UTF-8"),
        (b'// one\n/*  */ {"a" 1}', "line 2, column 13: not JSON"),
        (b'{"a": [{"b": 1, "b": 1}]}', "a[0].b: duplicate key"),
        (b"{'a': 1}", "straight double quotes"),
        ("{\u201ca\u201d: 1}".encode(), "straight double quotes"),
        (rb'{"a": "C:\Users"}', "backslash in a string must be doubled"),
        (b"{}\n{}", "line 2, column 1: not JSON: more follows"),
        (b"{} / open", "not JSON"),
        (b"[1,,]", "not JSON"),
        (b"[" * 101 + b"]" * 101, "limit of 100 levels"),
        (b"[" * 100_000, "limit of 100 levels"),
        (b"9" * 5_000, "too many digits"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, saved, message):
    (tmp_path / "f").write_bytes(saved)
    with pytest.raises(InputError) as raised:
        read_json(tmp_path / "f")
    assert str(raised.value).startswith(f"{tmp_path / 'f'}: ")
    assert message in str(raised.value)


def test_what_cannot_be_read_is_an_input_error(tmp_path):
    for path, cause in ((tmp_path / "no", "No such"), (tmp_path, "directory"), ("a\0", "path")):
        with pytest.raises(InputError, match=cause):
            read_json(path)


def test_the_limits_are_inclusive(tmp_path, monkeypatch):
    assert parse_json("[" * 100 + "]" * 100, "f")
    monkeypatch.setattr(documents, "MAX_BYTES", 4)
    (tmp_path / "f").write_text("1234")
    assert read_json(tmp_path / "f") == 1234
    (tmp_path / "f").write_text("12345")
    with pytest.raises(InputError, match="larger than the limit"):
        read_json(tmp_path / "f")


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert read_json("-") == VALUE


@given(values)
def test_any_value_survives_strict_json(value):
    text = format_json(value)
    assert text.isascii()
    json.loads(text, parse_constant=pytest.fail)
    assert repr(parse_json(text, "f")) == repr(value)


@given(st.text('{}[]",:\\/*#`\n 1a', max_size=12))
def test_any_text_gives_a_value_or_an_input_error(text):
    try:
        strict = [json.loads(text)]
    except ValueError:
        strict = []
    with suppress(*() if strict else (InputError,)):
        assert strict in ([], [parse_json(text, "f")])


def test_writing_keeps_the_link_and_the_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_json(tmp_path / "link", [math.inf])
    assert json.loads((tmp_path / "real").read_text()) == [{"$float": "inf"}]
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    write_json(tmp_path / "new/f", "old")
    with pytest.raises(TypeError):
        replace_file(tmp_path / "new/f", "not bytes")
    assert read_json(tmp_path / "new/f") == "old"
    assert os.listdir(tmp_path / "new") == ["f"]


def test_threads_can_write_in_one_folder(tmp_path):
    names = [str(number) for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: replace_file(tmp_path / name, name.encode()), names))
    assert [(tmp_path / name).read_text() for name in names] == names
