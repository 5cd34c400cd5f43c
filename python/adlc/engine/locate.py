"""Finding the server's own line for findings that are confirmed.

Each case is run once more, on a process of its own that has a tracer in it. Nothing that it does
there is judged, so a tracer cannot change a verdict.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from adlc.checks.honesty import hang, success_but_unchanged
from adlc.engine.blame import at_fault, stack_of
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.lab.wear import Reuse
from adlc.model.errors import AdlcError, ProbeError
from adlc.model.finding import Finding
from adlc.model.stack import Frame

_CALLERS, _WIDTH = 3, 300
# Their fault is that something did not happen, so any line would be a guess.
_OF_NO_EFFECT = (hang.name, success_but_unchanged.name)


def located(findings: Iterable[Finding], target: Target) -> Iterator[Finding]:
    """Those whose line is known, each with its `stack`."""
    findings = [it for it in findings if it.check not in _OF_NO_EFFECT]
    if not (findings and target.command and target.is_watched):
        return
    with suppress(AdlcError, OSError), Lab(target.traced()) as lab:
        for finding in findings if lab.has_tracer else ():
            with suppress(ProbeError):
                if stack := _stack(finding, lab):
                    yield replace(finding, stack=stack)


def _stack(finding: Finding, lab: Lab) -> tuple[Frame, ...]:
    was_fresh, seen = lab.is_fresh, lab.run(finding.case, Reuse.EXACT)
    effects = at_fault(finding, seen, lab.hidden)
    is_alike = effects if finding.paths else finding.reply[:_WIDTH] in lab.hidden(seen.reply.text)
    if not (is_alike or was_fresh):
        lab.afresh()
        return _stack(finding, lab)

    def shown(text: str) -> str:
        return lab.hidden(text)[:_WIDTH]

    return tuple(
        Frame(
            *(shown(it.path), it.line, shown(it.function), shown(it.source)),
            before=tuple(map(shown, it.before)),
            after=tuple(map(shown, it.after)),
        )
        for it in stack_of(finding, seen, effects)[: 1 + _CALLERS]
    )
