"""The client against servers built on the official SDKs."""

import sys

import pytest

from adlc.mcp import drops, revisions
from tests.mcp.peers import hears_of_a_change, started
from tests.mcp.servers import HERE, notes_command

NEWEST = revisions.HANDSHAKE[0]
STATELESS = revisions.STATELESS[0]
TEXT = 'caf\u00e9 \U0001f600 \u2028 \0 "\\ \r\n' * 5000


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def check_notes(client, root):
    tools = {tool.name: tool for tool in client.list_tools()}
    assert set(tools) == {"write_note", "read_note"}
    assert tools["write_note"].schema["required"] == ["path", "content"]
    assert client.call("write_note", {"path": "a.txt", "content": TEXT[:90]}).outcome == "ok"
    assert (root / "a.txt").read_bytes() == TEXT[:90].encode()
    (root / "a.txt").write_bytes(TEXT.encode())
    assert client.call("read_note", {"path": "a.txt"}).text == TEXT
    assert client.call("read_note", {"path": "missing"}).outcome == "error"
    assert client.notes == []
    (root / "a.txt").unlink()


def check_odd_arguments(client, root):
    for value in (float("nan"), float("-inf"), "\ud800", 10**5000, nested(3000)):
        reply = client.call("write_note", {"path": "odd.txt", "content": value})
        assert reply.outcome in ("error", "rejected", "dropped"), reply
        # Whatever it drew must not be taken for the reply to the next call.
        assert client.call("write_note", {"path": "b.txt", "content": "x"}).outcome == "ok"
    assert not (root / "odd.txt").exists()
    with pytest.MonkeyPatch.context() as patch:
        # The probes must neither harm a server nor condemn a call that it could read.
        patch.setattr(drops, "_PATIENCE", 0)
        for _ in range(2):
            assert client.call("write_note", {"path": "b.txt", "content": "\0"}).outcome == "ok"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sdk", "over", "env", "protocol"),
    [
        ("python-1.2", "stdio", {}, "2024-11-05"),
        ("python-1.9", "stdio", {}, "2025-03-26"),
        ("python-1.9", "http", {}, "2025-03-26"),
        ("python-1.30", "stdio", {}, NEWEST),
        ("python-1.30", "http", {"JSON_REPLIES": "1"}, NEWEST),
        ("python-2", "stdio", {}, NEWEST),
        ("ts-1.0", "stdio", {}, "2024-11-05"),
        ("ts-1.10", "http", {}, "2024-11-05"),
        ("ts-1.32", "stdio", {}, NEWEST),
        ("ts-1.32", "http", {"JSON_REPLIES": "1"}, NEWEST),
        ("ts-2", "stdio", {}, NEWEST),
        ("ts-2", "stdio", {"STATELESS_ONLY": "1"}, STATELESS),
        ("ts-2", "http", {"STATELESS_ONLY": "1"}, STATELESS),
    ],
)
def test_finds_the_servers_revision_and_calls_its_tools(sdk, over, env, protocol, tmp_path):
    with started(notes_command(sdk), over, ROOT=str(tmp_path), **env) as connect:
        client, info = connect()
        assert (info.name, info.protocol) == ("notes", protocol)
        check_notes(client, tmp_path)
        check_odd_arguments(client, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("sdk", ["python-2", "ts-2"])
def test_speaks_every_revision_over_http(sdk, tmp_path):
    with started([*notes_command(sdk), tmp_path], "http") as connect:
        for protocol in (*revisions.HANDSHAKE, STATELESS):
            client, info = connect(protocol)
            assert (info.name, info.protocol) == ("notes", protocol)
            check_notes(client, tmp_path)
            if protocol in (NEWEST, STATELESS):
                check_odd_arguments(client, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("sdk", "protocol"), [("ts-2", "2025-06-18"), ("python-2", STATELESS)])
def test_speaks_a_chosen_revision_over_stdio(sdk, protocol, tmp_path):
    with started([*notes_command(sdk), tmp_path], "stdio") as connect:
        client, info = connect(protocol)
        assert info.protocol == protocol
        check_notes(client, tmp_path)
        check_odd_arguments(client, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("over", "outcome"), [("stdio", "dropped"), ("http", "rejected")])
def test_nan_is_no_hang_but_a_dead_server_is_a_crash(over, outcome, tmp_path):
    with started([*notes_command("ts-1.32"), tmp_path], over) as connect:
        client, _ = connect()
        assert client.call("read_note", {"path": float("nan")}).outcome == outcome
        connect.process.kill()
        connect.process.wait()
        assert [client.call("read_note", {}).outcome for _ in range(2)] == ["crash", "crash"]


@pytest.fixture(scope="module")
def demanding():
    with started([sys.executable, HERE / "demanding.py"], "http") as connect:
        yield connect


def test_answers_a_ping_on_the_standing_stream(demanding):
    client, _ = demanding()
    client.list_tools()
    assert client.call("ping_back", {}).text == "pong came"


def test_declines_a_stateless_elicitation(demanding):
    client, _ = demanding(STATELESS)
    assert client.call("confirm", {}).text == "decline asked"


@pytest.mark.parametrize("region", ["west", " padded ", "\u00e9\r\nX: y", "=?base64?eA==?=", ""])
def test_mirrors_arguments_into_headers(demanding, region):
    client, _ = demanding(STATELESS)
    reply = client.call("routed", {"region": region})
    assert (reply.outcome, reply.structured) == ("ok", {"result": region})


@pytest.mark.parametrize("protocol", [NEWEST, STATELESS])
def test_hears_that_the_tools_changed(demanding, protocol):
    client, _ = demanding(protocol)
    client.list_tools()  # On a busy machine, the stream may still be opening.
    assert client.call("announce", {"stateless": protocol == STATELESS}).outcome == "ok"
    assert hears_of_a_change(client)


def test_finds_a_token_inside_an_image(demanding):
    reply = demanding()[0].call("picture", {"text": "token-31415926"})
    assert reply.contains("token-31415926")
    assert not reply.contains("token-31415927")


@pytest.mark.parametrize("protocol", [NEWEST, STATELESS])
def test_a_slow_call_with_odd_but_readable_arguments_is_awaited(demanding, protocol):
    client, _ = demanding(protocol)
    assert client.call("slow", {"padding": "\0"}).text == "done"
