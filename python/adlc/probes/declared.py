"""Probes from their declarations in a spec or a settings file."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from adlc.model.fields import Fields, spelled
from adlc.model.probe_spec import ProbeSpec
from adlc.model.snapshot import Limits
from adlc.probes.base import StateProbe

_ALIASES = {"fs": "filesystem", "sqlite3": "sqlite", "postgresql": "postgres"}
_DATABASE = {"max_rows": int, "max_bytes": int, "timeout": float}
_URL = {"url": str, "url_env": str}
_RESOURCES = list[str] | dict[str, str]
_KEYS: dict[str, dict[str, Any]] = {
    "filesystem": {"path": str, "max_files": int, "max_bytes": int, "max_depth": int},
    "sqlite": {"path": str, **_DATABASE},
    "postgres": {**_URL, "roles": bool, **_DATABASE},
    "http": {
        **_URL,
        "collections": _RESOURCES,
        "documents": _RESOURCES,
        "key": str | list[str],
        "ignore": str | list[str],
        "headers": dict[str, str],
        **dict.fromkeys(("items", "next_url", "cursor", "total", "total_header", "reset"), str),
        **dict.fromkeys(("cursor_param", "page_param", "offset_param"), str),
        **dict.fromkeys(("first_page", "max_items", "max_pages", "max_bytes"), int),
        "timeout": float,
    },
}


def build_probe(spec: ProbeSpec, workspace: Path) -> StateProbe:
    """The probe that `spec` declares. Nothing is opened until it captures."""
    declared, place = dict(spec.declaration), spec.place
    any_kind = dict.fromkeys(key for keys in _KEYS.values() for key in keys)
    kind = Fields(declared, place, ("kind", "name", *any_kind)).get("kind", str)
    with (place / "kind").blamed():
        kind = spelled(_ALIASES.get(kind.lower(), kind), _KEYS, "kind")
    keys = {"name": str, **_KEYS[kind]}
    fields = Fields(declared, place, ("kind", *keys))
    options = {key: fields.get(key, keys[key]) for key in keys if key in fields}
    if options.get("name") == "":
        raise (place / "name").error("must not be empty")
    target = _path(fields, workspace) if "path" in keys else _url(fields, workspace)
    rest = {key: value for key, value in options.items() if key not in ("path", *_URL)}
    with place.blamed():
        return _probe(kind, target, rest)


def _path(fields: Fields, workspace: Path) -> str:
    workspace = Path(workspace).absolute()
    written = fields.get("path", str)
    if not written or "\0" in written or "://" in written:
        raise (fields.place / "path").error("must be the path of a local file or folder")
    return str(workspace / os.path.expanduser(written.replace("{workspace}", str(workspace))))


def _url(fields: Fields, workspace: Path) -> str:
    if ("url" in fields) == ("url_env" in fields):
        raise fields.place.error("needs either url, or url_env to name an environment variable")
    if "url" in fields:
        return str(fields.get("url", str)).replace("{workspace}", str(workspace))
    variable = fields.get("url_env", str)
    if not variable.isidentifier():
        raise (fields.place / "url_env").error("must be the name of an environment variable")
    if not os.environ.get(variable):
        raise (fields.place / "url_env").error(f"the environment variable {variable} is not set")
    return os.environ[variable]


def _probe(kind: str, target: str, options: dict[str, Any]) -> StateProbe:
    """Each kind is imported only when it is declared, since its library may be slow to load."""
    module = import_module(f"adlc.probes.{kind}")
    if kind == "filesystem":
        name = options.pop("name", "fs")
        options = {"name": name, "limits": Limits(**options)}
    probe: StateProbe = getattr(module, f"{kind.title()}Probe")(target, **options)
    return probe
