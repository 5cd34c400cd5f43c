"""Findings and results in files. A saved finding has all that it takes to repeat it."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.checks.check import built_in
from adlc.config.grants import granted_probe, options_for
from adlc.config.settings import Settings
from adlc.config.stored import hidden, settings_from_json, settings_to_json
from adlc.model.documents import read_json, write_json
from adlc.model.errors import InputError
from adlc.model.fields import Fields, Location
from adlc.model.finding import Finding
from adlc.model.gauntlet import GauntletResult
from adlc.model.migrations import with_meaning
from adlc.model.oracle import Expects
from adlc.model.probe_spec import ProbeSpec
from adlc.model.result import RunResult


def without_secrets(finding: Finding) -> Finding:
    return _with_probes(finding, lambda probes: hidden(probes, ""))


def save(finding: Finding, settings: Settings) -> Finding:
    """Write it under `settings.findings`. Returns it with the command that replays it."""
    if settings.findings is None:
        return finding
    path = os.path.abspath(settings.findings / f"{finding.id}.json")
    nearby = os.path.relpath(path)
    shown = path if nearby.startswith("..") else nearby
    needed = replace(settings, plugins=()) if finding.check in built_in() else settings
    finding = replace(
        finding, replay=f"adlc replay {shlex.quote(shown)} {options_for(needed)}".strip()
    )
    settings = replace(settings, ignore=settings.ignored_in(finding.tool))
    write_json(
        path, {"format": 1, "finding": finding.to_json(), "settings": settings_to_json(settings)}
    )
    return finding


def with_granted_probes(finding: Finding, own: Settings) -> Finding:
    def granted(probes: Any) -> list[Any]:
        listed = probes if isinstance(probes, list) else [probes]
        read = (ProbeSpec.from_json(it, Location("probes")) for it in listed)
        return [dict(granted_probe(it.declaration, own)) for it in read]

    return _with_probes(finding, granted)


def load(path: str) -> tuple[Finding, Settings]:
    fields = Fields(read_json(path), Location(path), ("finding", "settings"), format=1)
    finding = fields.get("finding", Finding)
    folder = Path(os.path.abspath(path)).parent
    project = folder.parents[1] if folder.match(".adlc/findings") else None
    stored = fields.get("settings", Any)
    return finding, settings_from_json(stored, fields.place / "settings", project)


def load_result(path: str) -> RunResult:
    return _run_result(read_json(path), path, "adlc test --json")


def load_any_result(path: str) -> RunResult | GauntletResult:
    if isinstance(stored := read_json(path), dict) and "prosecutor" in stored:
        return GauntletResult.from_json(stored, Location(path))
    return _run_result(stored, path, "adlc test --json or adlc gauntlet tests --json")


def _run_result(stored: object, path: str, writers: str) -> RunResult:
    if not isinstance(stored, dict) or "tools" not in stored:
        raise InputError(f"{path} is not a result that {writers} wrote")
    result = RunResult.from_json(stored, Location(path))
    meanings = {name: check.meaning for name, check in built_in().items()}
    return replace(result, findings=tuple(with_meaning(it, meanings) for it in result.findings))


def _with_probes(finding: Finding, change: Callable[[Any], Any]) -> Finding:
    if (expects := finding.case.oracle(Expects)) is None or not expects.probes:
        return finding
    changed = replace(expects, probes=change(expects.probes))
    return replace(finding, case=finding.case.with_oracle(changed))
