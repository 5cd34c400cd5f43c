"""A database that is watched but never used stays the same, which would look like a pass."""

import os
from dataclasses import replace

from adlc.config.settings import Settings
from adlc.model.fields import Location
from adlc.model.probe_spec import ProbeSpec
from adlc.sandbox.mentions import fill, placeholders


def check_postgres(settings: Settings, place: Location) -> None:
    given = (*settings.command, *settings.env.values(), *settings.headers.values(), settings.url)
    if not any("postgres" in placeholders(text or "") for text in given):
        raise place.error(
            "the server is never given the throw-away database, so nothing that it does would be "
            "seen. Write {postgres} where it takes its URL, in the command or in --env"
        )


def with_located_probes(settings: Settings) -> Settings:
    """With `{project}` filled in, and a note for each path that may mean another file."""
    probes, notes = [], list(settings.notes)
    for probe in settings.probes:
        key = next((key for key in probe.declaration if key.lower() == "path"), "")
        if isinstance(written := probe.declaration.get(key), str):
            path = fill(written, {"project": os.path.abspath(settings.project)})
            probe = replace(probe, declaration={**probe.declaration, key: path})
            notes += _check_path(probe, os.path.expanduser(path), settings)
        probes.append(probe)
    return replace(settings, probes=tuple(probes), notes=tuple(notes))


def _check_path(probe: ProbeSpec, path: str, settings: Settings) -> list[str]:
    place = probe.place / "path"
    if os.path.isabs(path):
        kind = next(
            (value for key, value in probe.declaration.items() if key.lower() == "kind"), ""
        )
        if str(kind).lower().startswith("sqlite") and not os.path.exists(path):
            raise place.error(f"there is no {path}. If the server makes it, create it empty first")
    elif path.strip("./") and not placeholders(path) and "://" not in path:
        hint = f"a relative path starts at the workspace; for your own, write {{project}}/{path}"
        if settings.url and not settings.command:
            raise place.error(f"the server at that URL does not use adlc's workspace, and {hint}")
        if os.path.exists(settings.project / path):
            return [f"{settings.project / path}: in a probe, {hint}"]
    return []
