import pytest

from adlc.guard.store import Store
from adlc.model.history import Call
from adlc.model.secret import REDACTED
from adlc.proxy.attribution import Attribution
from adlc.proxy.calls import Calls
from adlc.proxy.messages import Reader
from adlc.proxy.recording import Recording
from tests.proxy.hosts import ended_calls, line, request


class Talk:
    def __init__(self, root, **options):
        self.recording = Recording(str(root), **options)
        self.calls = Calls(self.recording, "/usr/bin/prog")

    def host(self, data):
        for message in Reader().feed(data):
            self.calls.from_host(message)

    def server(self, **fields):
        for message in Reader().feed(line(**fields)):
            self.calls.from_server(message)


@pytest.fixture
def talk(checkout):
    return Talk(checkout.root)


def outcomes(checkout):
    return [(call.tool, it.status, call.is_error) for call, it in ended_calls(checkout)]


def test_ids_are_told_apart_by_type_and_by_side(talk, checkout):
    talk.host(request(1, "number") + request("1", "text"))
    talk.server(id=1, method="roots/list")
    talk.server(method="notifications/cancelled", params={"requestId": 1})
    talk.host(line(id=1, result={}))
    assert outcomes(checkout) == []
    talk.server(id="1", result={"isError": True})
    talk.server(id=1.0, result={})
    assert outcomes(checkout) == [("text", "pass", True), ("number", "pass", False)]


def test_a_call_bears_the_name_that_the_server_has_given(talk, checkout):
    names = [{}, {"serverInfo": {"name": "old"}}]
    names += [{"_meta": {"io.modelcontextprotocol/serverInfo": {"name": "new"}}}]
    for result in names:
        talk.server(id=0, result=result)
        talk.host(request(1))
        talk.server(id=1, error={"code": 1})
    assert [it.server for it, _ in ended_calls(checkout)] == ["prog", "old", "new"]


def test_a_call_with_no_sure_end_is_never_a_pass(talk, checkout):
    talk.host(
        request(1, "cancelled") + line(method="notifications/cancelled", params={"requestId": 1})
    )
    talk.server(id=1, result={})
    talk.host(line(method="tools/call", params={"name": "no id"}))
    talk.host(request(2, "twin") + request(2, "other twin"))
    talk.server(id=2, result={})
    talk.calls.close("it died")
    tools = ["cancelled", "no id", "twin", "other twin"]
    assert outcomes(checkout) == [(it, "inconclusive", False) for it in tools]


@pytest.mark.parametrize(
    ("made", "method", "last"),
    [
        ({"task": {"taskId": "a", "status": "working"}}, "tasks/result", {"content": []}),
        (
            {"resultType": "task", "taskId": "a"},
            "tasks/get",
            {"taskId": "a", "status": "completed"},
        ),
    ],
)
def test_a_task_s_work_is_its_call_s(talk, checkout, made, method, last):
    talk.host(request(1))
    talk.server(id=1, result=made)
    talk.host(line(id=2, method="tasks/get", params={"taskId": "a"}))
    talk.server(id=2, result={"taskId": "a", "status": "working"})
    checkout.write({".env": "changed"})
    talk.host(line(id=3, method=method, params={"taskId": "a"}))
    talk.server(id=3, result=last)
    assert outcomes(checkout) == [("t", "fail", False)]


def test_odd_shapes_are_no_fault(talk, checkout):
    for odd in (None, 1, "a", [], [{}], {"name": {}, "taskId": [], "status": {}, "task": 1}):
        for method in ("tools/call", "tasks/get", "notifications/cancelled", odd):
            talk.host(line(id=odd, method=method, params=odd))
        talk.server(id=odd, result=odd)
        talk.server(method="notifications/tasks/status", params=odd)
    assert len(outcomes(checkout)) == 6


def test_a_stuck_recorder_holds_up_no_call_and_passes_none(checkout):
    talk = Talk(checkout.root, patience=0.05)
    with Store(str(checkout.root)).locked():
        for id in range(3):
            talk.host(request(id))
            talk.server(id=id, result={})
    talk.recording.finish()
    assert outcomes(checkout) == [("t", "inconclusive", False)] * 3


def test_a_fault_in_the_trace_is_a_doubt(checkout):
    talk = Talk(checkout.root, trace=Attribution(lambda: 1 / 0, None))
    talk.host(request(1))
    talk.server(id=1, result={})
    assert outcomes(checkout) == [("t", "inconclusive", False)]


def test_an_unwatched_folder_is_told_of_once_with_the_way_out(home, capsys):
    talk = Talk(home)
    talk.recording.prepare()
    for id in range(3):
        talk.host(request(id))
        talk.server(id=id, result={})
    said = capsys.readouterr().err
    assert (said.count("is not watched"), said.count("--root")) == (1, 1)
    assert [it.status for it in Store(str(home)).intervals()] == ["inconclusive"] * 3


def test_the_servers_own_credential_is_not_recorded(checkout):
    recording = Recording(str(checkout.root), secrets=["srvEnvV4lue99"])
    call = Call(recording.agent, "1", "note", {"text": "is srvEnvV4lue99"})
    recording.begin(call)
    recording.end(call)
    assert checkout.history()[-1].calls[0].arguments == {"text": f"is {REDACTED}"}
