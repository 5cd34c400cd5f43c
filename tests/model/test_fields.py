import pytest

from adlc import InputError
from adlc.model.fields import Fields, Location, spelled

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
        Fields.of_format({"novel": 1, "format": 2}, PLACE, KNOWN, 1)
    with pytest.raises(InputError, match="0 is not valid"):
        Fields.of_format({"format": 0}, PLACE, KNOWN, 1)
    assert "name" in Fields.of_format({"format": 1, "name": ""}, PLACE, KNOWN, 1)
