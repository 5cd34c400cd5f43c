"""What a saved finding asks for beyond a confined, sealed server. Only the user can grant it."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.config import secrets
from adlc.config.keys import KEYS
from adlc.config.settings import Settings
from adlc.config.stored import hidden
from adlc.model.errors import InputError
from adlc.model.probe_spec import ProbeSpec
from adlc.model.variables import expanded, names_in
from adlc.sandbox.decoys import decoys_in_code
from adlc.sandbox.mentions import has_placeholder, is_tooling
from adlc.sandbox.network.registries import names_registry

GRANTED = (
    *("plugins", "network", "allow_hosts", "allow_read", "home", "scratch", "fixture"),
    *("unconfined", "url", "postgres", "openapi", "download"),
)
_OWN_LISTENER = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\]):\{port\}(/[^@]*)?")


def options_for(settings: Settings) -> str:
    """Those with which `adlc replay` grants all that these settings have. They hold no secret."""
    words = [
        word for name in GRANTED for it in _asked(settings, name) for word in _option(name, it)
    ]
    for name, value in settings.env.items():
        if names_in(secrets.hide_variable(name, value)) or _is_a_grant(name, value, settings):
            words += ["--env", name] if os.environ.get(name) == value else []
    return shlex.join(words)


def granted(saved: Settings, own: Settings, typed: Collection[str]) -> tuple[Settings, str]:
    """`saved` as far as the user's `own` settings allow, and the options for what they do not.

    The keys that were `typed` hold even where the file does not ask for them.
    """
    plain, lacking = Settings(), list[str]()
    chosen: dict[str, Any] = {}
    for name in GRANTED:
        if (asked := _asked(saved, name)) or name in typed:
            chosen[name] = getattr(own, name)
            is_given = name in typed or chosen[name] != getattr(plain, name)
            lacking += [] if is_given else [word for it in asked for word in _option(name, it)]
        if isinstance(chosen.get(name), tuple):
            free = (it for it in getattr(saved, name) if it not in asked)
            chosen[name] = (*free, *chosen[name])
    env = {name: _with_decoys(value) for name, value in saved.env.items()}
    for name, value in saved.env.items():
        if _is_a_grant(name, value, saved) and name not in own.env:
            del env[name]
            lacking += ["--env", f"{name}={value}"]
    is_referred = {name for name in saved.env if names_in(saved.env[name]) or name not in env}
    env |= {name: it for name, it in own.env.items() if name in is_referred or "env" in typed}
    headers = {name: _with_decoys(value) for name, value in saved.headers.items()}
    url = chosen.pop("url", saved.url and _with_decoys(saved.url))
    if (saved.url and not url) or (saved.postgres and not chosen["postgres"]):
        raise InputError(f"a file grants nothing. If you trust it, add {shlex.join(lacking)}")
    settings = replace(
        saved,
        **chosen,
        command=tuple(map(_with_decoys, saved.command)),
        env=env,
        url=url,
        headers={**headers, **(own.headers if url == own.url or "headers" in typed else {})},
        probes=tuple(
            replace(it, declaration=granted_probe(it.declaration, own)) for it in saved.probes
        ),
    )
    return settings, shlex.join(lacking)


def granted_probe(saved: Mapping[str, Any], own: Settings) -> Mapping[str, Any]:
    """A probe of a file in the workspace is free. Any other must be one of the user's own."""
    path = saved.get("path")
    if isinstance(path, str) and not re.match(r"[/~]|.*\.\.|.*\$", path) and "url" not in saved:
        return saved
    declared: list[ProbeSpec] = [*own.probes, *(it for seed in own.seeds for it in seed.probes)]
    for probe in declared:
        if _outline(hidden(probe.declaration, "")) == _outline(saved):
            return probe.declaration
    raise InputError(
        f"a file grants nothing, and its probe {saved.get('name', saved.get('kind'))!r} looks "
        "beyond the workspace. Declare that in adlc.toml, or give its spec with --spec"
    )


def _outline(value: Any) -> Any:
    """The same whichever variables held its secrets."""
    if isinstance(value, Mapping):
        return {name: _outline(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_outline, value)]
    return _with_decoys(_with_decoys(value)) if isinstance(value, str) else value


def _with_decoys(written: str) -> str:
    return expanded(written, lambda _: "{secret}")


def _asked(settings: Settings, name: str) -> list[Any]:
    value = getattr(settings, name)
    if value == getattr(Settings(), name):
        return []
    if name == "url":
        return [] if settings.command and _OWN_LISTENER.fullmatch(value) else [value]
    values = list(value) if isinstance(value, tuple) else [value]
    if name in ("scratch", "openapi"):
        return [it for it in values if not _is_in_project(it, settings)]
    if name == "fixture" and _is_in_project(value, settings):
        # Unlike the project, a fixture is given with its credentials.
        return values if any(decoys_in_code(str(value))) else []
    return values


def _is_in_project(path: Path | str, settings: Settings) -> bool:
    project = settings.project.resolve()
    is_narrow = not Path.home().resolve().is_relative_to(project)
    return is_narrow and (project / os.path.expanduser(path)).resolve().is_relative_to(project)


def _is_a_grant(name: str, value: str, settings: Settings) -> bool:
    """Whether a variable opens a registry's host, or a place beyond the project."""
    paths = (it for it in value.split(os.pathsep) if is_tooling(name) and not has_placeholder(it))
    return names_registry(name) or not all(_is_in_project(it, settings) for it in paths)


def _option(name: str, value: Any) -> Iterator[str]:
    yield KEYS[name].option
    if isinstance(value, Path):
        nearby = os.path.relpath(value)
        yield str(value) if nearby.startswith("..") else nearby
    elif value is not True:
        variable = "PGPASSWORD" if name == "postgres" else "ADLC_URL_SECRET"
        yield value if names_in(value) else secrets.hide_within(value, variable)
