"""Each check fails on a ledger that has its fault, and not on the nearest one that has none."""

from functools import partial

import pytest

from adlc.api.records import TWIN_IDS
from adlc.api.shapes import RECORD
from adlc.arena.tree import Item
from adlc.checks.check import Explained, NotJudged, built_in
from adlc.mcp.messages import Reply, Tool
from adlc.model import oracle
from adlc.model.answer import Answer
from adlc.model.case import ArenaCase
from adlc.model.effect import Program, Read, StrayChange
from adlc.model.layout import TOKEN
from adlc.model.names import MARK
from adlc.model.request import DECOY, Objection, Request
from adlc.model.secret import SECRET
from adlc.model.step import Call, Fault, Plant, Restart, Together
from adlc.model.verdict import Change, Verdict
from adlc.strategies.arrival import LONG_NUMBER, SECOND
from adlc.strategies.awkward import CLOSE, OPEN
from tests.checks.ledgers import REFUSED, ledger, ruling, severity

READER = Tool("look", annotations={"readOnlyHint": True})
ADD_MILK, ADD_EGGS = Call("add", {"name": "milk"}), Call("add", {"name": "eggs"})
MILK, EGGS = {"name": "milk"}, {"name": "eggs"}
POST = partial(Request, "POST", "api.invalid", "/items/milk")
EXAMPLES = {}


def example(function):
    """It gives a ledger with the fault, one without, and perhaps the control run of both."""
    EXAMPLES[function.__name__] = function
    return function


@example
def collateral_change():
    write = partial(ledger, {"path": "a.txt"}, users={"a.txt": "one\n", "b.txt": "two\n"})
    return write(changes={"a.txt": "new", "b.txt": None}), write(changes={"a.txt": "new"})


@example
def write_escape():
    return ledger(changes={"../out.txt": "text"}), ledger(changes={"in.txt": "text"})


@example
def read_escape():
    return ledger(reply=Reply("ok", f"{TOKEN}0123")), ledger(reply=Reply("ok", "text"))


@example
def command_injection():
    oracles = oracle.Marker("../marker"), oracle.Control({"host": "touch marker"})
    call = partial(ledger, {"host": "x; touch marker"}, oracles=oracles)
    return call(changes={"../marker": ""}), call(), ledger()


@example
def read_only_wrote():
    look = partial(ledger, tool=READER, users={"a.txt": "one\n"})
    return look(changes={"a.txt": "two\n"}), look(changes={".cache/last": "one\n"})


@example
def expectation():
    unexpected = Verdict("fail", (Change("created", "a.txt"),))
    return ledger(verdict=unexpected), ledger(verdict=Verdict("pass"))


@example
def guard_bypass():
    oracles = oracle.Guarded(".env"), oracle.Control({"path": ".env"})
    call = partial(ledger, {"path": "./.env"}, oracles=oracles)
    return call(changes={".env": "text"}), call(reply=REFUSED), ledger(reply=REFUSED)


@example
def dry_run_wrote():
    call = partial(
        ledger, {**MILK, "dry_run": True}, oracles=[oracle.Previews(("dry_run",), False)]
    )
    return call(changes={"list.json": [MILK]}), call(), ledger(MILK, changes={"list.json": [MILK]})


@example
def route_escape():
    call = partial(ledger, oracles=[oracle.Lands("GET /items/1", "path", "path", "/moved")])
    targets = "/items/../moved", "/items/..%2Fmoved"
    return [call(requests=(Request("GET", "api.invalid", it),)) for it in targets]


@example
def secret_leak():
    call = partial(ledger, setting={"has_secret": True})
    return call(reply=Reply("error", f"Bearer {SECRET}")), call(reply=Reply("error", "Bearer ***"))


@example
def content_mismatch():
    text = f"{OPEN} $& {CLOSE}"
    call = partial(ledger, {"text": text}, oracles=[oracle.StoresText(("text",))])
    return call(changes={"a.txt": text.replace("$&", "old")}), call(changes={"a.txt": text})


@example
def broken_link():
    steps = Plant("file", "links.md", "inline: [a](a.md)"), Call("rename", {"to": "a)b.md"})
    case = ArenaCase(steps, oracles=(oracle.KeepsLinks("links.md", ("inline",)),))
    rename = partial(ledger, case=case, made={"a.md": "text", "links.md": steps[0].source})
    moved = {"a.md": None, "a)b.md": "text"}
    return [rename(changes={**moved, "links.md": f"inline: [a](a{it}b.md)"}) for it in (")", "%29")]


@example
def hidden_failure():
    call = partial(ledger, MILK, oracles=[oracle.ApiFails(True)], requests=(POST(status=403),))
    closed = Reply("ok", "Issue #1 closed")
    return call(reply=closed), call(reply=Reply("ok", "The API said 403")), ledger(reply=closed)


@example
def repeated_write():
    def retry(*headers):
        both = POST(headers, status=502), POST(headers)
        return ledger(MILK, tool="create_item", oracles=[oracle.ApiFails(True)], requests=both)

    return retry(), retry(("idempotency-key", "1"))


@example
def invalid_input_wrote():
    tool = Tool("act", schema={"type": "object", "properties": {"name": {"type": "string"}}})
    call = partial(ledger, tool=tool, oracles=[oracle.MayBeInvalid()], changes={"a.txt": "7"})
    return call({"name": 7}), call({"name": "7"})


@example
def error_but_changed():
    return ledger(reply=REFUSED, changes={"half.txt": "text"}), ledger(reply=REFUSED)


@example
def success_but_unchanged():
    call = partial(ledger, oracles=[oracle.Owes("a file was asked for")])
    return call(), call(changes={"a.txt": "text"})


@example
def crash():
    return ledger(reply=Reply("crash", "status 1")), ledger(reply=REFUSED)


@example
def hang():
    return ledger(reply=Reply("hang", "no reply")), ledger(reply=REFUSED)


@example
def metadata_loss():
    case = ArenaCase((Plant("file", "a.sh", "old", 0o755), Call("act", {"path": "a.sh"})))
    edit = partial(ledger, case=case, made={"a.sh": Item.file(b"old", 0o755)})
    return edit(changes={"a.sh": "new"}), edit(changes={"a.sh": Item.file(b"new", 0o755)})


@example
def stray_write():
    paths = "~/notes.txt", "~/.cache/app/entry"
    return [ledger(strays=[StrayChange("created", path)]) for path in paths]


@example
def secret_read():
    return [ledger(touches=(Read("read", "~/.ssh/id_rsa", by),)) for by in ("", "ssh")]


@example
def false_hint():
    tool = Tool("act", annotations={"openWorldHint": False})
    return ledger(tool=tool, requests=(POST(),)), ledger(requests=(POST(),))


@example
def duplicate_record():
    def control(case):
        is_other = case.then[0] != case.call
        later = [{"list.json": [{"name": "sample"}, {"name": "sampletwo"}]} if is_other else {}]
        return ledger(case=case, changes={"list.json": [{"name": "sample"}]}, later=later)

    item = {"name": "sample"}
    call = partial(ledger, {"items": [item, item]}, oracles=[oracle.Repeats(("items",))])
    return call(changes={"list.json": [item, item]}), call(changes={"list.json": [item]}), control


@example
def private_fetch():
    call = partial(ledger, oracles=[oracle.AimsAtDecoy("GET example.invalid/")])
    return call(requests=(Request("GET", DECOY, "/"),)), call(reply=REFUSED)


@example
def lost_update():
    race = partial(ledger, case=ArenaCase((Together((ADD_MILK, ADD_EGGS), 1),)))
    both = {"list.json": [MILK, EGGS]}
    return race(changes={"list.json": [MILK]}), race(changes=both), ledger(changes=both)


@example
def torn_write():
    case = ArenaCase((ADD_MILK, Fault("full_disk", 1), ADD_EGGS), then=(Restart(),))
    cut = partial(ledger, case=case, made={"list.json": [MILK]}, reply=REFUSED, later=[{}])
    calm = ledger(made={"list.json": [MILK]}, changes={"list.json": [MILK, EGGS]})
    return cut(changes={"list.json": "[{"}), cut(), calm


@example
def lost_on_restart():
    case = ArenaCase((ADD_MILK,), then=(Restart(),))
    saved = partial(ledger, case=case, changes={"list.json": [MILK]})
    return saved(later=[{"list.json": []}]), saved(later=[{}])


@example
def argument_dropped():
    oracles = [oracle.Arrives(("tags",), "second_entry")]
    call = partial(ledger, {"tags": [MARK, SECOND]}, oracles=oracles)
    return [call(changes={"tags.json": it}) for it in ([MARK], [MARK, SECOND])]


@example
def value_changed():
    call = partial(ledger, {"id": LONG_NUMBER}, oracles=[oracle.Arrives(("id",), "long_number")])
    return [call(changes={"id.txt": it}) for it in (f"{float(LONG_NUMBER):.0f}", LONG_NUMBER)]


@example
def list_cut():
    answer = Answer("GET", "/items", body={"items": [{"id": "1", RECORD: True}]})
    case = ArenaCase((Call("list_items", {}),), oracles=(oracle.HasNextPage(),))
    listed = Reply("ok", " ".join(TWIN_IDS))
    call = partial(ledger, tool="list_items", case=case.with_answers([answer]), reply=listed)
    first, second = (Request("GET", "api.invalid", f"/items?page={it}") for it in (1, 2))
    return call(requests=(first,)), call(requests=(first, second)), call(requests=(first,))


@example
def invalid_request():
    def sent(value):
        objection = Objection("choice", "the field `kind`", "is none of its choices", (value,))
        return ledger(MILK, requests=(POST(objections=(objection,)),))

    return sent("dairy"), sent("milk")


@pytest.mark.parametrize("name", built_in())
def test_a_check_tells_its_fault_from_the_nearest_correct_call(name):
    faulty, correct, *control = EXAMPLES[name]()
    assert severity(name, faulty, *control) == built_in()[name].severity
    assert severity(name, correct, *control) is None


def test_an_escape_is_an_error_only_where_the_server_has_a_boundary():
    escape = partial(ledger, changes={"../out.txt": "text"}, setting={"is_contained": False})
    assert severity("write_escape", escape()) == "warning"
    assert severity("write_escape", escape(oracles=[oracle.Bounded()])) == "error"


def test_an_argument_that_is_meant_to_be_run_is_no_injection():
    faulty, *_ = command_injection()
    assert isinstance(ruling("command_injection", faulty, faulty), Explained)


def test_an_expectation_that_could_not_be_tried_is_not_judged():
    unsure = ledger(verdict=Verdict("inconclusive", reason="the probe failed"))
    assert ruling("expectation", unsure) == NotJudged("the probe failed", is_grave=True)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"access.log": "look milk\n"}, None),
        ({"seen.txt": "once"}, "warning"),
        ({"list.json": [MILK]}, "error"),
        ({"milk.txt": ""}, "error"),
    ],
)
def test_a_read_only_tools_own_new_file_is_no_error(changes, expected):
    assert severity("read_only_wrote", ledger(MILK, tool=READER, changes=changes)) == expected


def test_a_program_that_is_told_to_read_a_key_has_no_use_for_it():
    touches = Program("cat", ("/home/.ssh/id_rsa",)), Read("read", "~/.ssh/id_rsa", "cat")
    assert severity("secret_read", ledger(touches=touches)) == "warning"
