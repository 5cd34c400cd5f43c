"""From what was chosen to the `Settings` of a run."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.config.choices import Choices
from adlc.config.keys import LIMITS
from adlc.config.settings import ModelSettings, Settings
from adlc.config.watched import check_postgres, with_located_probes
from adlc.model.documents import read_json
from adlc.model.fields import Location
from adlc.model.outputs import OWN_FOLDER
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec
from adlc.model.variables import expanded

_AS_CHOSEN = (
    *("command", "cwd", "tools", "skip", "fixture", "probes", "ignore", "accept", "strict"),
    *("read_only", "contained", "unconfined", "timeout", "start_timeout", "settle", "jobs"),
    *("shard", "allow_hosts", "plugins", "min_exercised", "max_time", "network", "replies"),
    *("scratch", "without", "home", "allow_read", "openapi", "protocol", "download"),
    "thorough",
)
_FROM_ENVIRONMENT = ("env", "headers", "url", "postgres")


def settings_of(choices: Choices) -> Settings:
    chosen, places = choices.values, choices.places
    for name in ("fixture", "home"):
        if name in chosen and not os.path.isdir(chosen[name]):
            raise places[name].error(f"{chosen[name]} is not a folder")
    for path in chosen.get("allow_read", ()):
        if not os.path.exists(path):
            raise places["allow_read"].error(f"{path} does not exist")
    if "download" in chosen and chosen.get("network") == "open":
        raise places["download"].error("with --network open the server downloads by itself")
    if chosen.get("openapi"):
        _check_descriptions(choices)
    if "findings" in chosen and os.path.isfile(chosen["findings"]):
        raise places["findings"].error(f"{chosen['findings']} is not a folder")
    own = (choices.file.parent if choices.file else choices.folder) / OWN_FOLDER
    settings = Settings(
        **{name: chosen[name] for name in _AS_CHOSEN if name in chosen},
        **{name: _expanded(choices, name) for name in _FROM_ENVIRONMENT if name in chosen},
        project=choices.folder,
        with_=chosen.get("with", ()),
        seeds=(
            *chosen.get("seeds", ()),
            *(seed for path in chosen.get("specs", ()) for seed in read_seeds(path)),
        ),
        limits=Limits(**{name: chosen[name] for name in LIMITS if name in chosen}),
        model=_model(choices, own),
        findings=chosen.get("findings", own / "findings"),
    )
    if "config" in chosen:
        settings = _with_client_entry(settings, choices)
    elif "server" in chosen:
        raise places["server"].error("this picks an entry of a client's config; add --config FILE")
    if settings.postgres and (settings.command or settings.url):
        check_postgres(settings, places["postgres"])
    return with_located_probes(settings)


def read_seeds(path: Path) -> list[ToolCallSpec]:
    """The one spec, or the array of specs, in a JSON file."""
    written, place = read_json(path), Location(os.fspath(path))
    if not isinstance(written, list):
        return [ToolCallSpec.from_json(written, place, as_seed=True)]
    if not written:
        raise place.error("the array holds no spec")
    return [ToolCallSpec.from_json(it, place / n, as_seed=True) for n, it in enumerate(written)]


def _check_descriptions(choices: Choices) -> None:
    from adlc.api.openapi_routes import load  # Its libraries are slow to load.

    place = choices.places["openapi"]
    if choices.values.get("network") == "open":
        raise place.error("adlc sees no request with --network open; leave out one of the two")
    with place.blamed():
        for path in choices.values["openapi"]:
            load(path)


def _expanded(choices: Choices, name: str) -> Any:
    value = choices.values[name]
    with choices.places[name].blamed():
        if isinstance(value, dict):
            return {key: expanded(item) for key, item in value.items()}
        return expanded(value)


def _model(choices: Choices, own: Path) -> ModelSettings | None:
    chosen = choices.values
    if not chosen.keys() & {"model_url", "model", "proposals"}:
        return None
    return ModelSettings(
        url=_expanded(choices, "model_url") if "model_url" in chosen else None,
        name=chosen.get("model"),
        saved=chosen.get("proposals", own / "proposals.json"),
    )


def _with_client_entry(settings: Settings, choices: Choices) -> Settings:
    from adlc.config.clients import load_server, with_decoys

    if settings.command:
        raise choices.places["config"].error("give either this or a command, not both")
    path, name = choices.values["config"], choices.values.get("server")
    entry = with_decoys(load_server(path, name, given=settings.env, project=settings.project))
    return replace(
        settings,
        command=tuple(entry.words),
        env={**entry.env, **settings.env},
        cwd=settings.cwd or entry.cwd,
        url=settings.url or entry.url,
        headers={**entry.headers, **settings.headers},
        banned_tools=entry.banned_tools,
        allowed_tools=entry.allowed_tools,
        notes=tuple(entry.notes),
    )
