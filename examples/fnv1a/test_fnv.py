"""Every line and branch of the hash runs, but only on short input."""

from fnv import fnv1a


def test_empty_input_gives_the_offset_basis():
    assert fnv1a(b"") == 0x811C9DC5


def test_known_values():
    assert fnv1a(b"a") == 0xE40C292C
    assert fnv1a(b"foobar") == 0xBF9CF968
