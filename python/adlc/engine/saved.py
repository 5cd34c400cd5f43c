"""A finding in a file, with all that it takes to repeat it."""

import os
import shlex
from dataclasses import replace
from typing import Any

from adlc.config.settings import Settings
from adlc.config.stored import revealed, settings_from_json, settings_to_json
from adlc.model.documents import read_json, write_json
from adlc.model.fields import Fields, Place
from adlc.model.finding import Finding


def save(finding: Finding, settings: Settings) -> Finding:
    """Write it under `settings.findings`. Returns it with the command that replays it."""
    if settings.findings is None:
        return finding
    path = os.path.abspath(settings.findings / f"{finding.id}.json")
    nearby = os.path.relpath(path)
    shown = path if nearby.startswith("..") else nearby
    finding = replace(finding, replay=f"adlc replay {shlex.quote(shown)}")
    write_json(
        path, {"format": 1, "finding": finding.to_json(), "settings": settings_to_json(settings)}
    )
    return finding


def load(path: str) -> tuple[Finding, Settings]:
    fields = Fields(read_json(path), Place(path), ("format", "finding", "settings"))
    fields.check_format(1)
    finding = Finding.from_json(fields.get("finding", Any), fields.place / "finding")
    if "probes" in (claims := finding.trial.claims):
        claims = {**claims, "probes": revealed(claims["probes"], fields.place / "finding")}
        finding = replace(finding, trial=replace(finding.trial, claims=claims))
    return finding, settings_from_json(fields.get("settings", Any), fields.place / "settings")
