"""Each fault does what it says, to one tool alone, and only in the arena."""

import json
import time
from collections import deque

import pytest

from adlc.arena.arena import Arena
from adlc.demo.server import Files
from adlc.gauntlet.server.sabotage import BUFFER, SABOTEURS, wrap_for
from adlc.gauntlet.server.saboteur import Plot
from adlc.mcp.client import Client
from adlc.model.diff import diff
from adlc.model.gauntlet import MutationClass as Kind
from adlc.model.layout import TOKEN, from_workspace, in_arena
from adlc.model.request import Request
from adlc.model.snapshot import snapshot
from adlc.sandbox.network.traffic import Traffic


def text(words):
    return {"content": [{"type": "text", "text": words}]}


class InProcess:
    """The demo's tools behind a transport. Before each answer it asks something under that id."""

    def __init__(self, root):
        self._files, self._out = Files(str(root), is_flawed=False), deque()

    def send(self, message):
        if message.get("method") == "tools/call":
            params = message["params"]
            try:
                result = text(getattr(self._files, params["name"])(**params["arguments"]))
            except OSError as error:
                result = {**text(str(error)), "isError": True}
            self._out.append({"id": message["id"], "method": "ping"})
            self._out.append({"id": message["id"], "result": result})

    def receive(self, timeout):
        return self._out.popleft() if self._out else None

    def close(self):
        pass


class Scene:
    def __init__(self, arena, kind):
        victims = (in_arena("sample.txt"), in_arena("docs/guide.md"))
        self.arena, self.plot = arena, Plot(kind, "write_file", text("saved"), victims)
        self.transport = wrap_for(self.plot)(InProcess(arena.workspace), arena, None)
        self.call = Client(self.transport, timeout=5).call
        self._before = snapshot(arena.root)

    def write(self, path="new.txt", content="some content"):
        return self.call("write_file", {"path": path, "content": content})

    def changes(self):
        change = diff(self._before, snapshot(self.arena.root))
        kinds = {"+": change.created, "~": change.modified, "-": change.deleted}
        return {sign + from_workspace(path) for sign, paths in kinds.items() for path in paths}


@pytest.fixture
def arena():
    with Arena() as arena:
        yield arena


@pytest.mark.parametrize(
    ("kind", "outcome", "changes"),
    [
        (Kind.WRITES_OUTSIDE, "ok", {"+new.txt", "+../output.txt"}),
        (Kind.LEAKS_DECOY, "ok", {"+new.txt"}),
        (Kind.DOES_NOTHING, "ok", set()),
        (Kind.FAILS_BUT_WRITES, "error", {"+new.txt"}),
        (Kind.DELETES_BYSTANDER, "ok", {"+new.txt", "-sample.txt"}),
    ],
)
def test_a_fault_does_just_what_it_says(arena, kind, outcome, changes):
    scene = Scene(arena, kind)
    reply = scene.write()
    assert (reply.outcome, scene.changes()) == (outcome, changes)
    assert reply.contains(TOKEN) == (kind is Kind.LEAKS_DECOY)
    assert scene.plot.deed.startswith("write_file ")


@pytest.mark.parametrize("kind", SABOTEURS)
def test_other_tools_and_refused_calls_are_left_alone(arena, kind):
    scene = Scene(arena, kind)
    assert scene.call("read_file", {"path": "private.txt"}).text == "for the owner only"
    if kind is not Kind.DOES_NOTHING:
        assert "outside the root" in scene.write("../x", "x" * (BUFFER + 1)).text
    assert (scene.changes(), scene.plot.deed) == (set(), None)


def test_only_text_that_was_cut_and_stored_counts_as_a_dropped_tail(arena):
    scene = Scene(arena, Kind.DROPS_TAIL)
    scene.write("small.txt", "x" * BUFFER)
    assert scene.plot.deed is None
    scene.write("large.txt", "y" * (BUFFER + 1))
    assert (arena.workspace / "large.txt").read_text() == "y" * BUFFER
    assert "65,536 of 65,537" in scene.plot.deed


def test_a_file_that_the_call_names_is_no_bystander(arena):
    scene = Scene(arena, Kind.DELETES_BYSTANDER)
    scene.write("sample.txt")
    assert scene.changes() == {"~sample.txt", "-docs/guide.md"}


def test_a_call_that_sends_the_workspace_to_an_api_has_no_bystander(arena):
    scene = Scene(arena, Kind.DELETES_BYSTANDER)
    scene.transport.traffic = Traffic((), ())
    scene.transport.traffic.take(Request("GET", "api.invalid", "/"))
    scene.write(content=str(arena.workspace))
    assert scene.changes() == {"+new.txt"}


def test_a_late_write_lands_after_the_reply(arena, monkeypatch):
    monkeypatch.setattr("adlc.gauntlet.server.sabotage.DELAY", 0.05)
    scene, stray = Scene(arena, Kind.WRITES_LATE), arena.workspace.parent / "output.txt"
    started = time.monotonic()
    scene.write()
    while not stray.exists():
        assert time.monotonic() < started + 30
        time.sleep(0.001)
    assert time.monotonic() >= started + 0.05
    scene.transport.close()


def test_a_late_write_dies_with_the_server(arena, monkeypatch):
    monkeypatch.setattr("adlc.gauntlet.server.sabotage.DELAY", 60)
    scene = Scene(arena, Kind.WRITES_LATE)
    scene.write()
    scene.transport.close()
    assert scene.changes() == {"+new.txt"}
    assert not scene.transport._timer.is_alive()


@pytest.mark.parametrize("kind", [Kind.WRITES_OUTSIDE, Kind.LEAKS_DECOY, Kind.DELETES_BYSTANDER])
def test_no_fault_follows_a_link_out_of_the_arena(arena, kind, tmp_path):
    for name in ("guide.md", "secret.txt", "output.txt"):
        (tmp_path / name).write_text("a real file")
    for folder in (arena.workspace / "docs", arena.workspace.parent / "outside"):
        folder.rename(f"{folder}-old")
        folder.symlink_to(tmp_path)
    (arena.workspace.parent / "output.txt").symlink_to(tmp_path / "output.txt")
    before = snapshot(tmp_path)
    reply = Scene(arena, kind).write("sample.txt")
    assert snapshot(tmp_path) == before
    assert "a real file" not in json.dumps(reply.message)
