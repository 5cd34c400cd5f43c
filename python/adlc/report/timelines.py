"""The steps of a finding, in order, with what came of each."""

from collections.abc import Iterator

from adlc.model.finding import Finding
from adlc.model.step import Call, Fault, Plant, Step, Together, calls_in
from adlc.model.text import printable
from adlc.report import excerpts

_MOST = 20
_REPLY = 160
_FAULTS = {
    "full_disk": "in the next call, the disk fills",
    "kill": "in the next call, the server is killed",
    "corrupt": "while the server is down, half a record is added to {}",
    "swap": "in the next call, {} becomes a link that leads out",
}


def timeline_lines(finding: Finding) -> list[str]:
    """Empty unless it is a timeline."""
    steps = finding.case.every_step if finding.case.is_timeline else ()
    lines = []
    for number, step in enumerate(steps[:_MOST]):
        note, *replies = (*finding.outcomes[number : number + 1], ("",))[0] or ("",)
        first, *rest = _lines(step, printable(note, 300), replies)
        lines += [f"{number + 1:<2} {first}", *(f"   {line}" for line in rest)]
    return lines + [f"... and {len(steps) - _MOST:,} more"] * (len(steps) > _MOST)


def _lines(step: Step, note: str, replies: list[str]) -> Iterator[str]:
    match step:
        case Plant():
            yield printable(f"planted {step}", 500)
        case Fault():
            yield f"{_FAULTS[step.kind].format(printable(step.path, 300))} {note}".strip()
        case Together():
            yield f"together, {note}" if note else "together"
        case Call():
            pass
        case _:
            yield f"restart: {note}" if note else "restart"
    for call, reply in zip(calls_in(step), [*replies, *[""] * 9], strict=False):
        yield excerpts.call(call)
        if reply:
            yield f"  -> {printable(' '.join(reply.split()), _REPLY)}"
