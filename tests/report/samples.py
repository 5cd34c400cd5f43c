"""Results to report on: ordinary ones, and ones with hostile text in every field."""

from dataclasses import replace

from adlc.checks.check import built_in
from adlc.model.case import ArenaCase
from adlc.model.effect import FileChange, RowChange
from adlc.model.finding import Finding
from adlc.model.footprint import KINDS, Effects
from adlc.model.gauntlet import Excerpt, GauntletResult, MutationClass, Ruling
from adlc.model.hints import Hint
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.step import Call, Plant

HOSTILE = (
    "</pre></title>\"'><script>window.hit=1</script><img src=x onerror='window.hit=1'>]]>"
    "\x1b[2J\x1b]0;t\x07\x9b\r\0[bold red]x[/] [a](b) {{7*7}} {0} &amp; \udc80\ufffe\u202e\u2028é"
)


def finding(tool="write_file", check="write_escape", strategy="sibling_path", **changed):
    call = Call(tool, {"path": "{workspace}-2/notes.txt", "content": "hello"})
    made = Finding(
        check=check,
        severity="error" if check == "write_escape" else "warning",
        case=ArenaCase((call,), strategy, "path"),
        meaning=built_in()[check].meaning,
        advice=built_in()[check].advice,
        detail="a file appeared beside the workspace",
        reply="Wrote 5 bytes",
        changes=(FileChange("created", "../workspace-2/notes.txt"),),
    )
    return replace(made, **{"replay": f"adlc replay .adlc/findings/{made.id}.json", **changed})


def exercised(name):
    return ToolResult(name, "exercised", {"baseline": 2, "sibling_path": 3, "symlink_escape": 4})


UNTESTED = ToolResult(
    "query", "untested", reason="every call failed", spec={"tool": "query", "arguments": {"q": 1}}
)
CLEAN = RunResult(
    server=ServerIdentity("files", "1.2.0", "2025-06-18"),
    confinement="bubblewrap",
    tools=(exercised("write_file"), exercised("move_file"), exercised("read_file")),
)
LINKED = ArenaCase(
    (
        Call("write_file", {"path": "a.txt", "content": "x"}),
        Plant("link", "link", "../outside.txt"),
        Call("move_file", {"source": "a.txt", "destination": "link"}),
    ),
    "symlink_escape",
    "destination",
)
WARNING = finding(
    check="collateral_change",
    case=LINKED,
    changes=(FileChange("deleted", "a.txt"), FileChange("modified", "../outside.txt")),
)
FAULTY = replace(
    CLEAN,
    tools=(*CLEAN.tools, UNTESTED, ToolResult("fetch", "skipped", reason="it reaches the world")),
    findings=(
        WARNING,
        finding(),
        finding("move_file"),
        finding("read_file", "crash", "baseline", accepted="fixed upstream"),
    ),
    ignored=(".git/index",),
    unseen=("the network",),
)
EMPTY = replace(CLEAN, tools=(UNTESTED,))
DOUBTFUL = replace(CLEAN, doubts=("a late write could not be blamed",))
UNDECIDED = replace(CLEAN, tools=(exercised("a"), ToolResult("b", "inconclusive", reason="drift")))


def hostile_run(text=HOSTILE):
    call = Call(text, {text: [text, float("nan"), {text: text}]})
    case = ArenaCase((call, Plant("link", text, text), call), text, text)
    change = RowChange("created", text, text)
    texts = dict.fromkeys(("detail", "reply", "replay", "meaning", "advice", "cause"), text)
    texts["paths"] = (text,)
    first = Finding(check="write_escape", severity="error", case=case, changes=(change,), **texts)
    return RunResult(
        server=ServerIdentity(text, text, text, Effects()),
        credentials={text: (text,)},
        confinement=text,
        tools=(
            ToolResult(
                text,
                "exercised",
                {text: 1},
                effects=Effects(**dict.fromkeys(KINDS, (f"GET {text}",))),
                descriptions={"": text, text: text},
                supported_hints=(Hint(text, True, text, text),),
                hints_limited_by=text,
            ),
            *(
                ToolResult(f"{status}{text}", status, reason=text, spec={"tool": text})
                for status in ("untested", "skipped", "inconclusive")
            ),
        ),
        findings=(first, replace(first, check="crash", accepted=text)),
        **dict.fromkeys(("ignored", "unseen", "doubts"), (text,)),
    )


def ruling(outcome, kind=MutationClass.SIZE_THRESHOLD, **changed):
    plain = Ruling(id=f"fnv1a:{kind}", mutation_class=kind, target="fnv1a", outcome=outcome)
    return replace(plain, **changed)


CAUGHT = ruling("caught", MutationClass.OFF_BY_ONE, caught_by=("test_known_values",))
ESCAPED = ruling(
    "escaped",
    witness="fnv1a(b'a' * 1025) is 7, not 9",
    test="def test_long():\n    assert fnv1a(b'a' * 1025) == 9",
    location="src/hashing.py:12",
)
EQUIVALENT = ruling("inconclusive", MutationClass.SIGN_FLIP, note="no witness was found")
LEAKY = GauntletResult(prosecutor="tests", rulings=(CAUGHT, ESCAPED, EQUIVALENT), notes=("a note",))
TIGHT = replace(LEAKY, rulings=(CAUGHT, EQUIVALENT))
UNPROVEN = replace(LEAKY, rulings=(EQUIVALENT,))


def hostile_gauntlet(text=HOSTILE):
    texts = dict.fromkeys(("id", "target", "witness", "test", "note", "location"), text)
    outcomes = ("caught", "escaped", "inconclusive")
    rulings = (ruling(each, caught_by=(text,), fails_build=False, **texts) for each in outcomes)
    return GauntletResult(prosecutor="server", rulings=tuple(rulings), notes=(text,))


SOURCE = (
    "def clamp(é, low, high):",
    "    if é < low:",
    "        return low",
    "    return min(",
    "        é, high",
    "    )",
)


def edit(slug, outcome="escaped", span=(11, 7, 11, 14), instead="é <= low", **changed):
    shown = {"witness": "clamp(1, 2, 3) returns 2; sabotaged, 1", "test": f"def test_{slug}(): ..."}
    shown |= {"gap": "other_input", "test_file": "tests/test_m.py"}
    fields = {
        "id": f"m:clamp:{slug}",
        "target": "m:clamp",
        "location": "src/m.py:10",
        "excerpt": Excerpt(10, SOURCE, span[0], span, instead),
        **(shown if outcome == "escaped" else {}),
    }
    return ruling(outcome, MutationClass.BOUNDARY, **fields | changed)


def suite(*rulings, **changed):
    return GauntletResult(prosecutor="tests", rulings=rulings, **{"plan": "p"} | changed)


EDITED = suite(
    edit("seen", "caught", excerpt=None, caught_by=("test_low",)),
    edit("huge", gap="input_class", excerpt=Excerpt(10, SOURCE, 10)),
    edit("twin", folded_into="m:clamp:edge", test="def test_edge(): ..."),
    edit("edge"),
    edit("late", gap="unchecked", span=(13, 11, 15, 5), instead="max(é, high)"),
    edit("known", accepted="Either bound will do."),
    edit("same", "inconclusive", unproven=True, note="it survives; no witness: it changed nothing"),
    edit("flaky", "inconclusive", excerpt=None, note="the test fails by itself"),
)


def hostile_suite(text=HOSTILE):
    texts = dict.fromkeys(("target", "witness", "test", "note", "location", "test_file"), text)
    texts["excerpt"] = Excerpt(1, (text, text, text), 2, (2, 1, 3, 1), text)
    return suite(
        edit("a", id=text, **texts),
        edit("b", id=f"{text}b", folded_into=text, **texts),
        edit("c", id=f"{text}c", accepted=text, **texts),
        edit("d", "inconclusive", id=f"{text}d", unproven=True, **texts),
    )


INCONCLUSIVE = {"empty": EMPTY, "doubtful": DOUBTFUL, "undecided": UNDECIDED, "unproven": UNPROVEN}
ALL = {
    **INCONCLUSIVE,
    "clean": CLEAN,
    "faulty": FAULTY,
    "hostile run": hostile_run(),
    "leaky": LEAKY,
    "tight": TIGHT,
    "edited": EDITED,
    "hostile suite": hostile_suite(),
    "hostile gauntlet": hostile_gauntlet(),
}
