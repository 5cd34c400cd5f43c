import json
import shutil
import subprocess
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from adlc.expecting import expect
from adlc.model.errors import AdlcError, InputError, LimitExceeded, ProbeError
from adlc.model.expectation import Creates
from adlc.probes.http import HttpProbe
from benches.servers import install
from tests.postgres import free_port
from tests.probes.changes import change_by
from tests.support import require

SECRET = "hunter2-token"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """The real json-server, with 25 notes."""
    node = require(shutil.which("node"), "node")
    program = install("npm", "json-server@0.17.4") / "node_modules/json-server/lib/cli/bin.js"
    folder, port = tmp_path_factory.mktemp("service"), free_port()
    notes = [{"id": n, "text": "note", "meta": {"seen": 0}} for n in range(1, 26)]
    (folder / "db.json").write_text(json.dumps({"notes": notes, "profile": {"name": "ann"}}))
    command = [node, program, "db.json", "--quiet", "--host", "127.0.0.1", "--port", str(port)]
    with (
        subprocess.Popen(command, cwd=folder) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            while process.poll() is None:
                try:
                    client.get("/profile")
                    break
                except httpx.TransportError:
                    time.sleep(0.05)
            yield str(client.base_url), client
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("notes", "paging"),
    [
        ("notes", {}),
        ("notes?_page=1&_limit=10", {}),
        ("notes?_limit=10", {"page_param": "_page"}),
        ("notes?_limit=10", {"offset_param": "_start"}),
    ],
    ids=["whole", "link", "page", "offset"],
)
def test_changes_in_a_real_service_are_named_on_any_page(service, notes, paging):
    url, client = service
    probe = HttpProbe(url, collections=[notes], documents=["profile"], ignore="meta.seen", **paging)

    def change(method, path, body=None):
        return change_by(probe, lambda: client.request(method, path, json=body).raise_for_status())

    assert change("POST", "/notes", {"text": "new"}) == "+notes/26"
    assert change("PATCH", "/notes/25", {"text": repr((notes, paging))}) == "~notes/25"
    assert change("PATCH", "/notes/24", {"meta": {"seen": repr((notes, paging))}}) == ""
    assert change("PATCH", "/profile", {"name": repr((notes, paging))}) == "~profile"
    assert change("DELETE", "/notes/26") == "-notes/26"


@pytest.mark.slow
def test_an_item_of_a_real_service_meets_an_expectation(service, tmp_path):
    url, client = service
    probe = HttpProbe(
        url,
        collections=["notes?_page=1"],
        documents=["profile"],
        ignore=["meta.seen"],
    )
    content = {"notes/26": {"json": {"id": 26, "text": "hello"}}}
    with expect(Creates("notes/26", probe="api", content=content), tmp_path, probes=[probe]):
        client.post("/notes", json={"text": "hello"})
    client.delete("/notes/26")
    with pytest.raises(InputError, match="only notes/KEY, profile"):
        probe.check_path({}, "users/1")


class Pages(BaseHTTPRequestHandler):
    """Answers from `server.pages`: a body, or a body and headers, which may hold a status."""

    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        asked = f"{self.path} {self.headers.get('Range', '')}".strip()
        page = self.server.pages.get(asked, ([], {"status": 404}))
        body, headers = page if isinstance(page, tuple) else (page, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Length": len(data), **headers}
        self.send_response(headers.pop("status", 200))
        pause = headers.pop("pause", 0)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        time.sleep(pause)
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(pages):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Pages)
        server.pages, server.seen = pages, []
        server.url = f"http://127.0.0.1:{server.server_port}/t"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


ONE, TWO = [{"id": 1}], [{"id": 2}]
NEXT = {"Link": '</t?p=2>; rel="next"'}
TOTAL = {"X-Total-Count": 2}
CURSOR = {"items": "data", "cursor": "meta.next", "cursor_param": "p"}
ODATA = {"items": "value", "next_url": "@odata.nextLink"}


@pytest.mark.parametrize(
    ("options", "pages"),
    [
        ({}, {"/t": (ONE, {"Link": '</>; rel=up, </t;2>; REL="next last"'}), "/t;2": TWO}),
        ({}, {"/t": (b"", {"status": 301, "Location": "/t/"}), "/t/": ONE + TWO}),
        ({}, {"/t": b"\xef\xbb\xbf[1, 2]"}),
        (CURSOR, {"/t": {"data": ONE, "meta": {"next": "a b"}}, "/t?p=a+b": {"data": TWO}}),
        (CURSOR, {"/t": {"data": [], "meta": {"next": 0}}, "/t?p=0": {"data": ONE + TWO}}),
        (ODATA, {"/t": {"value": ONE, "@odata.nextLink": "?p=2"}, "/t?p=2": {"value": TWO}}),
        ({"page_param": "p", "first_page": 0}, {"/t?p=0": ONE, "/t?p=1": TWO, "/t?p=2": []}),
        ({"page_param": "p"}, {"/t?p=1": (ONE, TOTAL), "/t?p=2": (TWO, TOTAL)}),
        ({"total_header": "Content-Range"}, {"/t": (ONE + TWO, {"Content-Range": "0-1/2"})}),
    ],
    ids=range(9),
)
def test_paging_reaches_every_item(serve, options, pages):
    assert list(HttpProbe(serve(pages).url, **options).capture()) == ["t/1", "t/2"]


@pytest.mark.parametrize(
    ("cause", "options", "pages"),
    [
        ("status is 500", {}, {"/t": (ONE, NEXT), "/t?p=2": (TWO, {"status": 500})}),
        ("status is 206", {}, {"/t": (ONE, {"status": 206})}),
        ("status is 404", {"page_param": "p"}, {"/t?p=1": ONE}),
        ("complete message body", {}, {"/t": (ONE, {"Content-Length": 99})}),
        ("not JSON", {}, {"/t": b'[{"id": 1}, '}),
        ("not JSON", {}, {"/t": b"[" * 100_000}),
        ("not an array", {}, {"/t": {"data": ONE}}),
        ("no array at 'data'", {"items": "data"}, {"/t": {"error": "busy"}}),
        ("earlier page", {}, {"/t": (ONE, NEXT), "/t?p=2": (TWO, NEXT)}),
        ("t/1 came twice", {"page_param": "p"}, {"/t?p=1": ONE, "/t?p=2": ONE}),
        ("t/1 came twice", {}, {"/t": [{"id": 1}, {"id": "1"}]}),
        ("no string or number", {}, {"/t": [{"name": "x"}]}),
        ("total is 2, but the pages hold 1", {}, {"/t": (ONE, TOTAL)}),
        ("total is 0", {"items": "a", "total": "n"}, {"/t": {"a": ONE, "n": 0}}),
        ("no total", {"items": "a", "total": "n"}, {"/t": {"a": ONE}}),
        ("from 2 to 3", {}, {"/t": (ONE, NEXT | TOTAL), "/t?p=2": (TWO, {"X-Total-Count": 3})}),
        ("there is more", {"items": "a"}, {"/t": {"a": ONE, "has_more": True}}),
        ("there is more", CURSOR, {"/t": {"data": ONE, "meta": {"nextCursor": "x"}}}),
        ("redirects", {}, {"/t": (b"", {"status": 302, "Location": "/t"})}),
        ("within 0.05 s", {"timeout": 0.05}, {"/t": (ONE, {"pause": 1})}),
    ],
    ids=range(20),
)
def test_a_failed_or_partial_page_is_an_error(serve, cause, options, pages):
    with pytest.raises(ProbeError, match=cause):
        HttpProbe(serve(pages).url, **options).capture()


@pytest.mark.parametrize(
    "sign",
    [
        {"metadata": {"continue": "x"}},
        {"next_page_uri": "/t?p=2"},
        {"nextRecordsUrl": "/t?p=2"},
        {"done": False},
        {"IsTruncated": "true"},
        {"NextMarker": "x"},
        {"LastEvaluatedKey": {"id": 1}},
        {"link": [{"relation": "next", "url": "/t?p=2"}]},
        {"meta": {"total_count": 2}},
        {"total_pages": 2},
        {"offset": "itr/rec"},
        {"per_page": 1},
    ],
    ids=str,
)
def test_a_list_that_looks_cut_is_refused_unless_the_sign_is_ignored(serve, sign):
    url = serve({"/t": {"a": ONE, **sign}}).url
    with pytest.raises(ProbeError, match="there is more") as caught:
        HttpProbe(url, items="a").capture()
    ignore = str(caught.value).split("'")[-2]
    assert list(HttpProbe(url, items="a", ignore=ignore).capture()) == ["t/1"]


@pytest.mark.parametrize("header", ["X-Next-Page", "X-WP-TotalPages", "x-ms-continuation"])
def test_a_header_that_speaks_of_more_is_refused(serve, header):
    with pytest.raises(ProbeError, match="there is more"):
        HttpProbe(serve({"/t": (ONE, {header: 2})}).url).capture()


@pytest.mark.parametrize(
    "envelope",
    [
        {"metadata": {"continue": ""}, "next_page_uri": None, "done": True, "totalSize": 1},
        {"pageInfo": {"endCursor": "x", "hasNextPage": False}},
        {"nextSyncToken": "x", "links": [{"rel": "self", "href": "/t"}], "next": {"href": None}},
        {"limit": 1, "total": 1, "total_pages": 1},
    ],
)
def test_a_whole_list_is_not_taken_for_a_cut_one(serve, envelope):
    assert list(HttpProbe(serve({"/t": {"a": ONE, **envelope}}).url, items="a").capture()) == [
        "t/1"
    ]


def part(items, span):
    return items, {"status": 206, "Content-Range": span}


@pytest.mark.parametrize(
    ("options", "pages"),
    [
        ({}, {"/t": part(ONE + TWO, "0-1/2")}),
        ({}, {"/t": part(ONE, "items 0-0/2"), "/t items=1-": part(TWO, "items 1-1/2")}),
        (
            {},
            {
                "/t": (ONE, {"Content-Range": "0-0/*"}),
                "/t 1-": part(TWO, "1-1/*"),
                "/t 2-": part([], "*/*"),
            },
        ),
        (
            {"offset_param": "o"},
            {
                "/t?o=0": part(ONE, "0-0/2"),
                "/t?o=1": part(TWO, "1-1/2"),
                "/t?o=2": ([], {"status": 416}),
            },
        ),
        (
            {"items": "a", "cursor": "metadata.continue", "cursor_param": "c"},
            {"/t": {"a": ONE, "metadata": {"continue": "x"}}, "/t?c=x": {"a": TWO, "metadata": {}}},
        ),
    ],
    ids=range(5),
)
def test_a_list_that_comes_in_parts_is_read_to_its_end(serve, options, pages):
    assert list(HttpProbe(serve(pages).url, **options).capture()) == ["t/1", "t/2"]


@pytest.mark.parametrize(
    "page", [{"a": ONE, "nextRecordsUrl": "/t?p=2"}, (ONE, NEXT), part(ONE, "0-0/2")], ids=range(3)
)
def test_a_document_that_is_one_page_of_a_list_is_refused(serve, page):
    with pytest.raises(ProbeError, match=r"there is more|206"):
        HttpProbe(serve({"/t/d": page}).url, documents=["d"]).capture()


@pytest.mark.parametrize("bound", ["max_items", "max_pages", "max_bytes"])
def test_past_a_bound_is_an_error(serve, bound):
    url = serve({"/t": (ONE, NEXT), "/t?p=2": TWO}).url
    HttpProbe(url, max_items=2, max_pages=2, max_bytes=22).capture()
    with pytest.raises(LimitExceeded, match=bound):
        HttpProbe(url, **{bound: 1}).capture()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1", "true", "~t/a%2Fb,1"),
        ("1", '"1"', "~t/a%2Fb,1"),
        ("0.10000000000000000001", "0.10000000000000000002", "~t/a%2Fb,1"),
        ('"\\ud800"', '"\\ud801"', "~t/a%2Fb,1"),
        ('{"a": 1, "b": 2}', '{"b": 2, "a": 1}', ""),
        ('[{"x": {"at": 1}}]', '[{"x": {"at": 2}}]', ""),
    ],
)
def test_items_are_compared_as_json(serve, old, new, expected):
    def page(value):
        return {"/t": b'[{"k": "a/b", "n": 1, "v": %s}]' % value.encode()}

    server = serve(page(old))
    probe = HttpProbe(server.url, key=["k", "n"], ignore="v.*.at")
    assert change_by(probe, server.pages.update, page(new)) == expected


@pytest.mark.parametrize("way", ["Link", "Location"])
def test_another_origin_gets_no_request(serve, way):
    other = serve({"/t": TWO})
    link = {"Link": f"<{other.url}>; rel=next"}
    headers = link if way == "Link" else {"Location": other.url, "status": 307}
    with pytest.raises(ProbeError, match="another origin"):
        HttpProbe(serve({"/t": (ONE, headers)}).url).capture()
    assert not other.seen


def test_a_secret_is_sent_and_shown_nowhere(serve, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET + "\n")
    headers = {"Authorization": "Bearer ${TOKEN}"}
    server = serve({"/t": [{"id": SECRET}]})
    probe = HttpProbe(server.url, headers=headers)
    assert probe.capture() == {"t/${TOKEN}": b'{"id": "${TOKEN}"}'}
    assert server.seen == [("/t", f"Bearer {SECRET}")]

    server.pages["/t"] = (ONE, {"Link": f"</{SECRET}?key={SECRET}>; rel=next"})
    address = server.url.removeprefix("http://")
    shown = [repr(probe)]
    for url, given in [
        (server.url, headers),
        (server.url, {"Authorization": "a\n${TOKEN}"}),
        (f"http://ann:{SECRET}@{address}?key={SECRET}", {}),
        (f"http://127.0.0.1:{server.server_port}/{SECRET}@{address}", {}),
    ]:
        with pytest.raises(AdlcError) as caught:
            HttpProbe(url, headers=given).capture()
        shown += traceback.format_exception(caught.value)
    assert SECRET not in "".join(shown)
