import hashlib

import pytest

from adlc import InputError
from adlc.model.content import ContentCheck, content_checks, short_diff

DIGEST = hashlib.sha256(b"hello").hexdigest()


@pytest.mark.parametrize(
    ("test", "value", "good", "bad"),
    [
        ("equals", "hello", b"hello", [b"hello\n", b"Hello", b"", b"\xef\xbb\xbfhello"]),
        ("equals", "", b"", [b"\0"]),
        ("equals", "a\nb", b"a\nb", [b"a\r\nb"]),
        ("equals", b"\xff\x00", b"\xff\x00", [b"\xfe\x00"]),
        ("equals", "\xe9", b"\xc3\xa9", [b"\xe9", b"e\xcc\x81"]),
        ("contains", "l.o", b"\xffl.o", [b"hello"]),
        ("contains", b"\xa9", b"\xc3\xa9", [b"\xc3\xa8"]),
        ("matches", r"id=\d+\Z", b"the id=12", [b"id=", b"id=1\n"]),
        ("sha256", DIGEST.upper(), b"hello", [b"hello "]),
        ("json", {"a": 1, "b": [2]}, b'{"b":[2.0],\n"a":1}', [b'{"a":1}', b'{"a":true,"b":[2]}']),
        ("json", {"a": 1}, b'\xef\xbb\xbf{"a":1}', [b'{"a":2,"a":1}', b'{"a":1} x', b"\xff"]),
        ("json", (1, 2), b"[1,2]", [b"[2,1]", b'["1",2]', b"[" * 100_000]),
        ("json", None, b"null", [b"", b"0"]),
    ],
    ids=range(13),
)
def test_each_test_tells_right_bytes_from_wrong(test, value, good, bad):
    check = ContentCheck("f", test, value)
    assert check.mismatch(good) is None
    assert all(check.mismatch(data) for data in bad)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"f": {"equal": "x"}}, "did you mean 'equals'"),
        ({"f": {"equals": 1}}, "takes a string"),
        ({"f": {"contains": ""}}, "could never fail"),
        ({"f": {"matches": ""}}, "could never fail"),
        ({"f": {"matches": "("}}, "'matches' of 'f': missing"),
        ({"f": {"matches": "a{99999999999}"}}, "'matches' of 'f'"),
        ({"f": {"sha256": "abc"}}, "64 hex digits"),
        ({"f": {"json": {1, 2}}}, "'json' of 'f'"),
        ({"f": {}}, "takes an object"),
        ({"f": "hello"}, "takes an object"),
        ("hello", "content maps paths"),
    ],
)
def test_a_test_that_cannot_work_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        content_checks(content)


def test_a_diff_shows_line_ends_and_no_control_characters():
    assert short_diff("a\nb\n", "a\nb\x1b\r\n").splitlines() == [
        "differs at line 2 (- expected, + actual)",
        "-b\\n",
        "+b\\x1b\\r\\n",
    ]


def test_a_diff_of_long_texts_shows_only_the_first_difference():
    lines = [f"{number:0>90}\n" for number in range(20_000)]
    shown = short_diff("".join(lines), "".join([*lines[:9_000], "new\n", *lines[9_000:]]))
    assert shown.splitlines()[:2] == ["differs at line 9001 (- expected, + actual)", "+new\\n"]
    assert len(shown.splitlines()) == 3
    wide = short_diff("a" * 9_000 + "X" + "a" * 9_000, "a" * 9_000 + "Y" + "a" * 9_000)
    assert "aXa" in wide
    assert "aYa" in wide
    assert len(wide) < 400
