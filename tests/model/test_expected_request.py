import pytest

import adlc
from adlc.model.errors import InputError
from adlc.model.spec import ToolCallSpec

SENDS = {"kind": "sends", "requests": ["PUT /a"]}


def spec_with(expectation, **more):
    return ToolCallSpec.from_json({"tool": "t", "expectation": expectation, **more}, as_seed=True)


def test_a_spec_with_requests_is_written_as_it_is_read():
    entry = {"method": "POST", "route": "a.test/b", "query": {"c": 0}, "body": {"d": None}}
    written = [{"kind": "no_change"}, {"kind": "sends", "requests": ["PUT /a/*", entry]}]
    assert spec_with(written).to_json()["expectation"] == written


def test_a_lone_request_needs_no_list():
    assert spec_with({"kind": "sends", "requests": "put /a"}) == spec_with(SENDS)


@pytest.mark.parametrize(
    ("entry", "error"),
    [
        ("/a", ": expected a method and a route"),
        (7, ": expected a method and a route"),
        ("PUT contacts", ".route: expected a path"),
        ("/a PUT", ".method: expected one method"),
        ("GET /a?b=1", ": a route has no query"),
        ({"route": "/a"}, ".method: missing"),
        ({"method": "PUT", "route": "/a", "bodi": {}}, ": unknown key 'bodi'; did you mean 'body'"),
        ({"method": "PUT", "route": "/a", "body": "b"}, ".body: Expected `object`"),
    ],
)
def test_a_bad_entry_is_an_error_with_its_place(entry, error):
    with pytest.raises(InputError) as raised:
        spec_with({"kind": "sends", "requests": ["PUT /a", entry]})
    assert str(raised.value).startswith(f"spec: expectation.requests[1]{error}")


@pytest.mark.parametrize(
    ("expectation", "error"),
    [
        ("sends", "requests: missing"),
        ({**SENDS, "requests": ["PUT /a"] * 201}, "the limit of 200"),
        ({**SENDS, "probe": "db"}, "takes no `probe`"),
        ({**SENDS, "content": {"a": {"equals": ""}}}, "takes no `probe` or `content`"),
        ([SENDS, SENDS], "list all the requests in one"),
    ],
)
def test_a_bad_sends_is_an_error(expectation, error):
    with pytest.raises(InputError, match=error):
        spec_with(expectation)


def test_what_sees_no_requests_refuses_a_sends(tmp_path):
    spec = spec_with(SENDS, workspace=str(tmp_path))
    for attempt in (
        lambda: ToolCallSpec.from_json(spec.to_json()),
        lambda: adlc.Harness().prepare(spec),
        lambda: adlc.RuleBasedGenerator().generate(spec),
        lambda: adlc.expect(spec.expectation, tmp_path).__enter__(),
    ):
        with pytest.raises(InputError, match="only `adlc test --spec` can judge 'sends'"):
            attempt()
