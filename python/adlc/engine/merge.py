"""The results of a run's shards, put together as the result of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from adlc.engine.shards import missing, once_each, places
from adlc.model.errors import InputError
from adlc.model.footprint import Effects
from adlc.model.result import RunResult, ToolResult, by_credential
from adlc.sandbox.confinement import weakest


def merge(results: Mapping[str, RunResult]) -> RunResult:
    """Join results, keyed by where each came from. Tools come in the order of their names.

    Shards that cannot be of one run raise. One that is missing makes the result inconclusive.
    """
    stopped = {source: result for source, result in results.items() if _has_stopped(result)}
    doubts = [f"{source}: {doubt}" for source in stopped for doubt in stopped[source].doubts]
    shards = {source: result for source, result in results.items() if source not in stopped}
    if not shards:
        return replace(next(iter(stopped.values())), doubts=tuple(doubts))
    sources, total = places(shards, _facts, lambda it: (tool.name for tool in _first_listed(it)))
    names = sorted(tool.name for result in shards.values() for tool in _first_listed(result))
    if len(sources) < total:
        doubts.append(missing(sources, total))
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
    found = [part.server.effects for part in parts]
    effects = None if None in found else Effects.of(it for each in found for it in each or ())
    traced = [part.credentials for part in parts if part.credentials is not None]
    sent = ((name, host) for each in traced for name in each for host in each[name])
    credentials = by_credential(sent, (name for each in traced for name in each))
    return replace(
        parts[0],
        credentials=credentials if len(traced) == len(parts) else None,
        server=replace(parts[0].server, effects=effects),
        is_sealed=all(part.is_sealed for part in parts),
        confinement=weakest([part.confinement for part in parts]),
        tools=tuple(tools[name] for name in sorted(tools)),
        resources=tuple(resource for part in parts for resource in part.resources),
        findings=tuple(sorted(findings.values(), key=lambda finding: finding.tool)),
        ignored=once_each(part.ignored for part in parts),
        unseen=once_each(part.unseen for part in parts),
        doubts=once_each(part.doubts for part in parts),
        shard=None,
        min_exercised=max(part.min_exercised or 0 for part in parts) or None,
        cut_short=any(part.cut_short for part in parts),
    )


def _first_listed(result: RunResult) -> list[ToolResult]:
    return [tool for tool in result.tools if not tool.announced]


def _has_stopped(result: RunResult) -> bool:
    """A run that could not go on leaves only the cause, and not even which shard it was."""
    return (result.shard is None or result.cut_short) and not result.tools and bool(result.doubts)


def _facts(result: RunResult) -> dict[str, str]:
    return {
        "the server": f"{result.server.name} {result.server.version}",
        "--strict": "on" if result.strict else "off",
    }
