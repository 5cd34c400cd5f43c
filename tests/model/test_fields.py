import math
from dataclasses import dataclass
from typing import Any, Literal

import pytest

from adlc import InputError
from adlc.model.documents import format_json, parse_json
from adlc.model.fields import Fields, Location, Shape, read, spelled, write
from adlc.model.oracle import Oracle, Previews

PLACE = Location("f.json")
KNOWN = ("max_files", "name")


def test_a_place_spells_the_way_to_a_value():
    assert str((PLACE / "a" / 0 / "b").error("wrong")) == "f.json: a[0].b: wrong"
    assert str(PLACE.error("wrong")) == "f.json: wrong"


@pytest.mark.parametrize("word", ["max_files", "maxFiles", "MAX-FILES", " max files "])
def test_a_word_is_known_in_any_style(word):
    assert spelled(word, KNOWN, "key") == "max_files"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"nmae": "x"}, "unknown key 'nmae'; did you mean 'name'?"),
        ({"zzz": 1}, "unknown key 'zzz'; use max_files, name"),
        ({"name": "a", "Name": "b"}, "name: duplicate key"),
        ({"name": 1}, "name: Expected `str`, got `int`"),
        ({"name": None}, "name: missing"),
        ([], "expected an object, got an array"),
        (None, "expected an object, got null"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_cause(value, message):
    with pytest.raises(InputError) as raised:
        Fields(value, PLACE, KNOWN).get("name", str)
    assert str(raised.value) == f"f.json: {message}"


def test_null_is_left_out_and_a_schema_link_is_let_be():
    fields = Fields({"$schema": "x", "name": None, "maxFiles": 0}, PLACE, KNOWN)
    assert (fields.get("name", str, "default"), fields.get("max_files", int, 9)) == ("default", 0)


def test_a_lone_value_is_a_list_of_one():
    def each(value):
        return [(item, p.trail) for item, p in Fields({"name": value}, PLACE, KNOWN).each("name")]

    assert each("a") == [("a", "name")]
    assert each(["a", "b"]) == [("a", "name[0]"), ("b", "name[1]")]
    assert each(None) == []


def test_a_newer_format_is_reported_before_its_new_keys():
    with pytest.raises(InputError, match="format: 2 needs a newer adlc"):
        Fields({"novel": 1, "format": 2}, PLACE, KNOWN, format=1)
    with pytest.raises(InputError, match="0 is not valid"):
        Fields({"format": 0}, PLACE, KNOWN, format=1)
    assert "name" in Fields({"format": 1, "name": ""}, PLACE, KNOWN, format=1)


@dataclass(frozen=True)
class Book:
    title: str
    cover: Literal["hard", "soft"] = "soft"
    sequel: "Book | None" = None

    JSON = Shape(optional=("sequel",))


@dataclass(frozen=True)
class Shelf:
    books: tuple[Book, ...]
    note: Any = None
    max_books: int | None = 10

    JSON = Shape(format=1, derived=("size",), keys={"books": "holds"})

    @property
    def size(self):
        return len(self.books)


def test_a_dataclass_is_written_as_its_fields_and_its_shape_say():
    assert write(Shelf((Book("a"),))) == {
        "format": 1,
        "size": 1,
        "holds": [{"title": "a", "cover": "soft"}],
        "note": None,
        "max_books": 10,
    }


def test_what_is_written_comes_back_with_all_that_strict_json_lacks():
    shelf = Shelf((Book("\ud800", sequel=Book("b")),), {"\udc80": [math.inf, 10**30]}, None)
    assert read(Shelf, parse_json(format_json(write(shelf)), "f"), PLACE) == shelf


def test_spellings_and_a_lone_object_are_read_at_any_depth():
    written = {"Holds": {"TITLE": "a", "sequel": {"title": "b", "Cover": "Hard"}}, "maxBooks": 2}
    assert read(Shelf, written, PLACE) == Shelf((Book("a", sequel=Book("b", "hard")),), None, 2)


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({}, ".title: missing"),
        ({"titel": "a"}, ": unknown key 'titel'; did you mean 'title'?"),
        ({"title": "a", "cover": "hrad"}, ".cover: unknown cover 'hrad'; did you mean 'hard'?"),
        ({"title": "a", "sequel": {"title": 1}}, ".sequel.title: Expected `str`, got `int`"),
    ],
)
def test_a_mistake_deep_inside_names_its_place(book, message):
    with pytest.raises(InputError) as raised:
        read(Shelf, {"holds": [{"title": "a"}, book]}, PLACE)
    assert str(raised.value) == f"f.json: holds[1]{message}"


def test_an_oracle_is_stored_under_its_kind_and_may_hold_null():
    written = {"kind": "previews", "pointer": ["a", 0], "real": None}
    assert write(Previews(("a", 0), None)) == written
    assert read(Oracle, written, PLACE) == Previews(("a", 0), None)
