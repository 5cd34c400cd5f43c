"""The escapes and the inconclusive defendants that the settings accept."""

from dataclasses import replace

from adlc.config.gauntlet import SuiteSettings
from adlc.model.gauntlet import GauntletResult, Ruling
from adlc.model.globs import escaped, is_named_by


def with_accepted(result: GauntletResult, settings: SuiteSettings) -> GauntletResult:
    """With the reason for each, and a note for each entry that is left behind."""

    def judged(ruling: Ruling) -> Ruling:
        reasons = (
            reason
            for name in filter(None, [ruling.id, ruling.folded_into])
            for pattern, reason in settings.accept.items()
            if _matches(name, pattern)
        )
        return replace(ruling, accepted=next(reasons, None))

    rulings = tuple(it if it.outcome == "caught" else judged(it) for it in result.rulings)
    notes = [f"[[accept]] {it} matches no defendant; remove it?" for it in _stale(result, settings)]
    # New code with no test at all must not pass on the strength of the rest.
    untested = [
        f"no test reaches {it.target}, which has changed; test it, or accept {it.id}"
        for it in result.rulings
        if settings.since and it.id.endswith(":unreached") and not judged(it).accepted
    ]
    doubts = (*result.doubts, *untested)
    return replace(result, rulings=rulings, notes=(*result.notes, *notes), doubts=doubts)


def _stale(result: GauntletResult, settings: SuiteSettings) -> list[str]:
    is_narrowed = settings.since or settings.shard or settings.without
    if is_narrowed or result.cut_short:
        return []
    # A run of some functions says nothing about the rest of their module.
    depth = 2 if any(":" in target for target in settings.targets) else 1

    def scope(name: str) -> str:
        return ":".join(name.split(":")[:depth])

    tried = {scope(ruling.id) for ruling in result.rulings}
    return [
        pattern
        for pattern in settings.accept
        if any(_matches(name, scope(pattern)) for name in tried)
        and not any(_matches(ruling.id, pattern) for ruling in result.rulings)
    ]


def _matches(name: str, pattern: str) -> bool:
    """Only `*` is a wildcard."""
    return is_named_by(name.lower(), [escaped(pattern.lower(), but="*")])
