import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.mcp.resources import as_tools, uris_of
from adlc.model.result import RESOURCE


@pytest.mark.parametrize(
    ("template", "uris"),
    [
        ("x://{a}", ["x://..%2Fb%20c", "x://../b c"]),
        ("x://{+a}", ["x://../b%20c", "x://../b c"]),
        ("x://h{/n,n}{?n,absent}", ["x://h/1?n=1"]),
        ("file:///{+root}", ["file:///r/s"]),
    ],
)
def test_a_template_is_filled_by_the_standard_and_then_raw(template, uris):
    assert uris_of(RESOURCE + template, {"a": "../b c", "n": 1, "root": "/r/s"}) == uris


def test_listed_resources_stand_for_a_template_unless_one_covers_them():
    listed = ["note://a/1", "memo://x", "memo://y", "file:///w/a.txt", "vault://docs/a.md"]
    tools = as_tools([{"uriTemplate": "note://a/{id}"}], [{"uri": it} for it in listed], "/w")
    assert [tool.name.removeprefix(RESOURCE) for tool in tools] == [
        *("note://a/{id}", "memo://{name}", "file://{+path}", "vault://{+path}")
    ]
    assert tools[0].schema["properties"]["id"]["examples"] == ["1"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(*[st.text("{}+?/:.,*a1%\ud800", max_size=14) | st.none()] * 3)
def test_any_template_uri_and_value_give_a_uri(template, uri, value):
    for tool in as_tools([{"uriTemplate": template}, 1], [{"uri": uri}, None], "/w"):
        assert uris_of(tool.name, dict.fromkeys(tool.schema["properties"], value))
