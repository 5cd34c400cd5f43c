"""The results of a run's shards, put together as the result of one run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from adlc.model.errors import InputError
from adlc.model.footprint import Effects
from adlc.model.result import RunResult, ToolResult
from adlc.model.text import printable

_WEAKEST_FIRST = ("none", "landlock", "bubblewrap")
_MISSING_SHOWN = 10


def merge(results: Mapping[str, RunResult]) -> RunResult:
    """Join results, keyed by where each came from. Tools come in the order of their names.

    Shards that cannot be of one run raise. One that is missing makes the result inconclusive.
    """
    stopped = {source: result for source, result in results.items() if _has_stopped(result)}
    doubts = [f"{source}: {doubt}" for source in stopped for doubt in stopped[source].doubts]
    shards = {source: result for source, result in results.items() if source not in stopped}
    if not shards:
        return replace(next(iter(stopped.values())), doubts=tuple(doubts))
    sources, total = _places(shards)
    names = sorted(tool.name for result in shards.values() for tool in _first_listed(result))
    if len(sources) < total:
        doubts.append(_missing(sources, total))
    else:
        for part, source in sources.items():
            if (
                sorted(tool.name for tool in _first_listed(shards[source]))
                != names[part - 1 :: total]
            ):
                raise InputError(
                    f"{source} does not hold the tools of shard {part}/{total}, so the shards saw "
                    "different tools. Run them all on the same server with the same --tool"
                )
    whole = _joined([shards[sources[part]] for part in sorted(sources)])
    return replace(whole, doubts=(*doubts, *whole.doubts))


def _joined(parts: Sequence[RunResult]) -> RunResult:
    # Any shard may have tested a tool that was announced later.
    tools = {tool.name: tool for part in reversed(parts) for tool in part.tools}
    findings = {finding.id: finding for part in parts for finding in part.findings}
    confinements = [part.confinement for part in parts]
    found = [part.server.effects for part in parts]
    effects = None if None in found else Effects.of(it for each in found for it in each or ())
    return replace(
        parts[0],
        server=replace(parts[0].server, effects=effects),
        is_sealed=all(part.is_sealed for part in parts),
        confinement=next((c for c in _WEAKEST_FIRST if c in confinements), confinements[0]),
        tools=tuple(tools[name] for name in sorted(tools)),
        resources=tuple(resource for part in parts for resource in part.resources),
        findings=tuple(sorted(findings.values(), key=lambda finding: finding.tool)),
        ignored=_once_each(part.ignored for part in parts),
        unseen=_once_each(part.unseen for part in parts),
        doubts=_once_each(part.doubts for part in parts),
        shard=None,
        min_exercised=max(part.min_exercised or 0 for part in parts) or None,
        cut_short=any(part.cut_short for part in parts),
    )


def _first_listed(result: RunResult) -> list[ToolResult]:
    return [tool for tool in result.tools if not tool.announced]


def _has_stopped(result: RunResult) -> bool:
    """A run that could not go on leaves only the cause, and not even which shard it was."""
    return (result.shard is None or result.cut_short) and not result.tools and bool(result.doubts)


def _places(shards: Mapping[str, RunResult]) -> tuple[dict[int, str], int]:
    """The source of each shard by its number, and how many there should be."""
    sources: dict[int, str] = {}
    owners: dict[str, str] = {}
    first = next(iter(shards))
    for source, result in shards.items():
        if result.shard is None or not 1 <= result.shard[0] <= result.shard[1]:
            raise InputError(f"{source} is not the result of a run with --shard K/N")
        part, total = result.shard
        for fact, value in _facts(result).items():
            if value != (other := _facts(shards[first])[fact]):
                raise InputError(
                    f"{first} and {source} are not shards of one run: {fact} is "
                    f"{printable(other, 200)} in one and {printable(value, 200)} in the other"
                )
        if sources.setdefault(part, source) != source:
            raise InputError(f"{sources[part]} and {source} are both shard {part}/{total}")
        for tool in _first_listed(result):
            if (owner := owners.setdefault(tool.name, source)) != source:
                raise InputError(f"{owner} and {source} both tested {printable(tool.name, 200)}")
    return sources, total


def _facts(result: RunResult) -> dict[str, str]:
    return {
        "the number of shards": str(result.shard and result.shard[1]),
        "the server": f"{result.server.name} {result.server.version}",
        "--strict": "on" if result.strict else "off",
    }


def _missing(present: Mapping[int, str], total: int) -> str:
    # A file may claim any total, so only the first few numbers are gone through.
    first = range(1, min(total, len(present) + _MISSING_SHOWN) + 1)
    named = [f"{part}/{total}" for part in first if part not in present][:_MISSING_SHOWN]
    rest = total - len(present) - len(named)
    return f"there is no result for shard {', '.join(named)}" + f" and {rest:,} more" * (rest > 0)


def _once_each(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for group in groups for text in group))
