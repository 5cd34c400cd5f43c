"""The search for seeds knows the sample's names."""

import pytest

from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.knowledge import Knowledge
from tests.strategies.test_targeted import TEXT, tool_of

OBJECT = {"type": "object"}


def first_call(databases, name, about="", **properties):
    known = Knowledge((), (), databases=databases)
    return Builder(tool_of(name, about, **properties), known).starts()[0]


def test_a_call_gets_the_database_the_collection_and_documents_that_work():
    call = first_call(
        {"mongodb": "app"}, "update", dbName=TEXT, collection=TEXT, filter=TEXT, update=OBJECT
    )
    assert call == {
        "dbName": "app",
        "collection": "items",
        "filter": '{"name": "sample"}',
        "update": {"$set": {"quantity": 1}},
    }


def test_what_a_tool_creates_gets_a_name_that_is_free():
    call = first_call({"mongodb": ""}, "create_collection", database=TEXT, collection=TEXT)
    assert call == {"database": "shop", "collection": "sample"}


@pytest.mark.parametrize(
    ("about", "key"),
    [
        ("Set a string.", "sample"),
        ("Get all fields of a hash.", "stock"),
        ("Remove a member from a sorted set.", "ranking"),
        ("Get a list of the members of a set.", "tags"),
    ],
)
def test_a_key_has_the_type_that_the_tool_works_on(about, key):
    assert first_call({"redis": "0"}, "act", about, key=TEXT) == {"key": key}


def test_a_server_with_no_engine_gets_none_of_them():
    call = first_call({}, "act", "Of a hash.", database=TEXT, key=TEXT, update=OBJECT)
    assert call == {"database": "sample", "key": "sample", "update": {"name": "sample"}}
