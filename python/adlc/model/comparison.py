"""What changed between the results of two versions of a server."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from adlc.model.descriptions import OWN, Descriptions, diff_of
from adlc.model.fields import Shape, write_fields
from adlc.model.footprint import Effects, Pattern
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.text import counted
from adlc.model.verdict import Status

Trend = Literal["gained", "lost", "changed"]


@dataclass(frozen=True, slots=True)
class Difference:
    """`tool` is empty for the server. `kind` is "tool", "hint", "finding" or a footprint's list.

    A description has a `diff`, whose lines start with `-`, `+` or a space.
    """

    tool: str
    trend: Trend
    kind: str
    text: str
    fails: bool = False
    diff: tuple[str, ...] = ()

    JSON = Shape(optional=("diff",))

    @property
    def is_reworded(self) -> bool:
        """A model obeys descriptions, and adlc cannot judge what they say."""
        return bool(self.diff) or self.text == "its description changed"


@dataclass(frozen=True, slots=True)
class Comparison:
    """`unseen` says what was not compared, and `doubts` why there is no verdict."""

    old: ServerIdentity
    new: ServerIdentity
    tools: tuple[str, ...]
    differences: tuple[Difference, ...] = ()
    unseen: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    JSON = Shape(format=1, derived=("status", "summary"))

    @property
    def status(self) -> Status:
        if any(each.fails for each in self.differences):
            return "fail"
        return "inconclusive" if self.doubts else "pass"

    @property
    def is_partial(self) -> bool:
        return self.status == "pass" and bool(self.unseen)

    @property
    def has_warnings(self) -> bool:
        return self.status == "pass" and any(each.is_reworded for each in self.differences)

    def strictly(self) -> "Comparison":
        """A changed description fails too."""
        differences = (replace(it, fails=it.fails or it.is_reworded) for it in self.differences)
        return replace(self, differences=tuple(differences))

    @property
    def summary(self) -> str:
        if self.doubts and not self.differences:
            return "the results cannot be compared"
        rest = [each for each in self.differences if not each.is_reworded]
        failing = [each.kind == "finding" for each in rest if each.fails]
        parts = [f"{counted(failing.count(False), 'effect')} gained"]
        parts += [counted(sum(failing), "new failing finding")] * any(failing)
        if reworded := len(self.differences) - len(rest):
            parts.append(f"{counted(reworded, 'description')} to read")
        others = len(rest) - len(failing)
        return ", ".join(parts + [counted(others, "other change")] * bool(others))

    def by_tool(self) -> dict[str, list[Difference]]:
        """Those that fail come first."""
        groups: dict[str, list[Difference]] = {}
        for each in sorted(self.differences, key=lambda each: not each.fails):
            groups.setdefault(each.tool, []).append(each)
        return groups

    def to_json(self) -> dict[str, Any]:
        old, new = ({"name": it.name, "version": it.version} for it in (self.old, self.new))
        written = write_fields(self, old=old, new=new)
        del written["tools"]
        return written


def compare(results: Mapping[str, RunResult]) -> Comparison:
    """The old result and then the new one, each under the name by which messages call it."""
    old, new = results.values()
    before, after = ({tool.name: tool for tool in it.tools} for it in (old, new))
    names = tuple(sorted({*before, *after}))
    doubts = [f"{name} {why}" for name, it in results.items() if (why := _obstacle(it))]
    if not doubts and old.is_sealed != new.is_sealed:
        doubts.append("Only one run had the network sealed, so the other saw no requests.")
    if not doubts and old.shard != new.shard:
        doubts.append("The results are not of the same shard. Join shards with adlc merge first.")
    if not doubts and (uneven := sorted({*old.left_out, *new.left_out}.intersection(names))):
        doubts.append(f"Only one run tested {', '.join(uneven)}. Give both the same --tool.")
    if doubts:
        return Comparison(old.server, new.server, names, doubts=tuple(doubts))
    found = list(_of_effects("", old.server.effects, new.server.effects))
    for name in names:
        found += _of_tool(name, before.get(name), after.get(name))
    found += _of_findings(old, new)
    unseen = ["requests: the network was open in both runs"] * (not new.is_sealed)
    if idle := [*(tool.name for tool in new.tools if tool.status != "exercised"), *new.left_out]:
        unseen.append(f"the effects of tools that the new run did not exercise: {', '.join(idle)}")
    if old.server.effects and old.server.effects.details is None:
        unseen.append("headers, recipients and options: the old result does not record them")
    if vague := [it for it in names if _lacks_changed_text(before.get(it), after.get(it))]:
        unseen.append(
            f"the text of the descriptions of {', '.join(vague)}: it is not recorded in a result "
            "from an earlier adlc"
        )
    unknown = (it for it in new.tools if it.status != "exercised" and not it.skipped_by_user)
    doubts = [
        f"The new run did not exercise {it.name}, so what it does now is not known. Give it a spec."
        for it in unknown
        if it.name not in before or before[it.name].status == "exercised"
    ]
    return Comparison(old.server, new.server, names, tuple(found), tuple(unseen), tuple(doubts))


def _obstacle(result: RunResult) -> str | None:
    if result.cut_short:
        return "is of a run that was cut short."
    if result.server.effects is None:
        return (
            "has no effects recorded. It is from an earlier adlc, or from a run that could not "
            "watch the server; run adlc test again."
        )
    return None if result.having("exercised") else "is of a run that exercised no tool."


def _of_tool(name: str, old: ToolResult | None, new: ToolResult | None) -> Iterator[Difference]:
    if new is None:
        yield Difference(name, "lost", "tool", "it is gone")
        return
    if old is None:
        yield Difference(name, "gained", "tool", "it is new")
        yield from _of_descriptions(name, {}, new.descriptions or {})
    else:
        if old.status != new.status:
            yield Difference(name, "changed", "tool", f"was {old.status}, is {new.status}")
        parts = _changed_parts(old, new)
        if old.descriptions is not None and new.descriptions is not None:
            yield from _of_descriptions(name, old.descriptions, new.descriptions)
            parts = [part for part in parts if part != "description"]
        yield from (Difference(name, "changed", "tool", f"its {part} changed") for part in parts)
        for hint in sorted({*old.hints, *new.hints}):
            was, now = (str(it.hints.get(hint, "not given")).lower() for it in (old, new))
            if was != now:
                yield Difference(name, "changed", "hint", f"{hint} was {was}, is {now}")
    yield from _of_effects(name, old.effects if old else None, new.effects)


def _changed_parts(old: ToolResult, new: ToolResult) -> list[str]:
    return [part for part, it in new.digests.items() if old.digests.get(part, it) != it]


def _lacks_changed_text(old: ToolResult | None, new: ToolResult | None) -> bool:
    """Equal digests show that the descriptions are the same, even where they were not kept."""
    if old is None or new is None or None not in (old.descriptions, new.descriptions):
        return False
    return old.digests != new.digests


def _of_descriptions(tool: str, old: Descriptions, new: Descriptions) -> Iterator[Difference]:
    for place in {**new, **old}:
        was, now = old.get(place, ""), new.get(place, "")
        if was != now:
            subject = "its description" if place == OWN else f"the description of {place}"
            fate = "changed" if was and now else "is new" if now else "is gone"
            yield Difference(tool, "changed", "tool", f"{subject} {fate}", diff=diff_of(was, now))


def _of_effects(tool: str, old: Effects | None, new: Effects | None) -> Iterator[Difference]:
    for text, kind in _missing(new, old):
        yield Difference(tool, "gained", kind, text, fails=True)
    for text, kind in _missing(old, new):
        yield Difference(tool, "lost", kind, text)


def _missing(wanted: Effects | None, among: Effects | None) -> Iterator[tuple[str, str]]:
    """A wildcard takes in only reads: `.git/**` must not hide a write to `.git/hooks`."""
    known: dict[tuple[str, str], Pattern] = {each.shape: each for each in among or ()}
    wide = [each for each in known.values() if each.kind == "reads" and "{workspace}" in each.text]
    shapes = {each.shape for each in wanted or ()}
    others = [each for each in known.values() if each.shape not in shapes and each.kind == "writes"]
    for each in wanted or ():
        if (same := known.get(each.shape)) is None:
            if not any(map(each.is_below, wide)) and not any(
                _is_renamed(each, it) for it in others
            ):
                yield str(each), each.kind
            continue
        has_details = among is not None and among.details is not None
        if more := (each.names - same.names) | (
            each.details - same.details if has_details else set()
        ):
            yield f"{', '.join(sorted(more))} in {each.text}", each.kind


def _is_renamed(one: Pattern, other: Pattern) -> bool:
    """A random id may happen to have no digit, and is then taken for a word."""
    forms = [re.split(r"(?<=[-_])([A-Za-z]{6,}|\*)(?![^.])", it.text) for it in (one, other)]
    is_alike = one.kind == other.kind and forms[0][::2] == forms[1][::2]
    return is_alike and all(a == b or "*" in (a, b) for a, b in zip(*forms, strict=True))


def _of_findings(old: RunResult, new: RunResult) -> Iterator[Difference]:
    before, after = ({finding.id: finding for finding in it.findings} for it in (old, new))
    for finding in (*after.values(), *(it for it in before.values() if it.id not in after)):
        earlier = before.get(finding.id)
        has_failed = earlier is not None and earlier.fails(strict=new.strict)
        fails = finding.id in after and finding.fails(strict=new.strict) and not has_failed
        if fails or (finding.id in after) != (earlier is not None):
            seen = finding.detail.partition("\n")[0][:300] or finding.meaning
            text = f"{finding.severity} {finding.id}: {seen}"
            trend: Trend = "gained" if finding.id in after else "lost"
            yield Difference(finding.tool, trend, "finding", text, fails)
