"""The settings inside a saved finding: enough to start the same server again, and no secrets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adlc.config import secrets
from adlc.config.keys import KEYS, LIMITS
from adlc.config.settings import Settings
from adlc.model.answer import Answer
from adlc.model.fields import Fields, Location, write
from adlc.model.migrations import RETIRED_IN_SAVED_SETTINGS
from adlc.model.pointer import with_strings
from adlc.model.probe_spec import ProbeSpec
from adlc.model.snapshot import Limits

_PLAIN = ("timeout", "start_timeout", "settle", "read_only", "contained", "unconfined", "network")
_WITH_SECRETS = {
    "command": tuple[str, ...],
    "env": dict[str, str],
    "url": str,
    "headers": dict[str, str],
    "postgres": str,
}
_LISTS = ("ignore", "allow_hosts")
# Left out unless they are set.
_OPTIONAL = ("protocol", "download")
_PATHS = ("plugins", "scratch", "allow_read", "openapi")
_FOLDERS = ("fixture", "home")
_KEYS = (
    *_WITH_SECRETS,
    *_PLAIN,
    *_LISTS,
    *_OPTIONAL,
    "project",
    "cwd",
    *_FOLDERS,
    *_PATHS,
    "probes",
    "replies",
    *RETIRED_IN_SAVED_SETTINGS,
    "limits",
)


def settings_to_json(settings: Settings) -> dict[str, Any]:
    """Each secret is replaced by a `${NAME}`."""
    project = Path(os.path.abspath(settings.project))

    def portable(path: Path) -> str:
        whole = Path(os.path.abspath(path))
        return str(whole.relative_to(project) if whole.is_relative_to(project) else whole)

    return {
        "command": secrets.hide_in_command(settings.command),
        "project": str(project),
        "env": {name: secrets.hide_variable(name, value) for name, value in settings.env.items()},
        "cwd": settings.cwd,
        "url": settings.url and secrets.hide_within(settings.url, "ADLC_URL_SECRET"),
        "headers": hidden(settings.headers, "headers"),
        **{name: (it := getattr(settings, name)) and portable(it) for name in _FOLDERS},
        **{name: [*map(portable, getattr(settings, name))] for name in _PATHS},
        "postgres": settings.postgres and secrets.hide_within(settings.postgres, "PGPASSWORD"),
        "probes": [hidden(probe.declaration, "") for probe in settings.probes],
        **{name: list(getattr(settings, name)) for name in _LISTS},
        "replies": write(settings.replies),
        "limits": {name: getattr(settings.limits, name) for name in LIMITS},
        **{name: getattr(settings, name) for name in _PLAIN},
        **{name: write(it) for name in _OPTIONAL if (it := getattr(settings, name))},
    }


def settings_from_json(value: object, place: Location, found_in: Path | None = None) -> Settings:
    """`found_in` is the project that holds the file. If that is a copy, it is the one meant.

    If the saved project's folder is gone, as on another machine, the current one stands in.
    Each `${NAME}` stays as it is, and nothing here may be used until it is `granted`.
    """
    fields = Fields(value, place, _KEYS)
    project = Path(os.path.abspath(fields.get("project", str, ".")))
    if found_in and not project.resolve().is_relative_to(found_in.resolve()):
        old = re.compile(rf"(?<![\w/.]){re.escape(str(project))}(?![^/:])")
        value = with_strings(value, lambda text: old.sub(lambda _: str(found_in), text))
        fields, project = Fields(value, place, _KEYS), found_in
    elif not os.path.isdir(project):
        project = Path.cwd()
    given: dict[str, Any] = {}
    for name, kind in _WITH_SECRETS.items():
        if name in fields:
            given[name] = fields.get(name, kind)
    as_options = (*_PLAIN, *_LISTS, *_OPTIONAL, "cwd", *_FOLDERS, *_PATHS)
    for name in filter(fields.__contains__, as_options):
        with (place / name).blamed():
            given[name] = KEYS[name].read(fields.get(name, Any))
    if not given.get("command") and not given.get("url"):
        raise place.error("there is neither a command nor a url")
    for name in given.keys() & _FOLDERS:
        given[name] = project / given[name]
    for name in _PATHS:
        given[name] = tuple(project / path for path in given.get(name, ()))
    limits = Fields(fields.get("limits", Any, {}), place / "limits", LIMITS)
    bounds = {name: limits.get(name, int) for name in LIMITS if name in limits}
    with limits.place.blamed():
        given["limits"] = Limits(**bounds)
    given["replies"] = fields.get("replies", tuple[Answer, ...], ())
    given["probes"] = fields.get("probes", tuple[ProbeSpec, ...], ())
    return Settings(project=project, **given)


def hidden(value: Any, key: str) -> Any:
    if isinstance(value, Mapping) and key.lower() == "headers":
        return {name: secrets.hide_header(name, str(item)) for name, item in value.items()}
    if isinstance(value, Mapping):
        return {name: hidden(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [hidden(item, key) for item in value]
    return secrets.hide_within(value, "ADLC_PROBE_SECRET") if isinstance(value, str) else value
