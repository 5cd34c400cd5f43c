"""Files in which a server describes itself, rewritten as the config file of a client."""

import re
import sys
from typing import Any

from adlc.config.client_files import member, table
from adlc.model.errors import InputError

# Each registry's launcher, and how that is told a version.
_LAUNCHERS = {"npm": (("npx", "-y"), "@"), "pypi": (("uvx",), "==")}


def as_client_file(document: Any) -> Any:
    """A file that is none of these stays as it is."""
    if member(document, "server.mcpconfig") or member(document, "server.entrypoint"):
        return _of_bundle(document)
    if any(isinstance(member(document, key), list) for key in ("packages", "remotes")):
        return _of_registry(document)
    if member(document, "mcpservers") and isinstance(member(document, "settings"), list):
        return _of_extension(document)
    return document


def _of_bundle(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest.json of an MCP bundle."""
    entry = table(member(manifest, "server.mcpconfig"))
    if not entry and member(manifest, "server.type") == "uv":
        script = member(manifest, "server.entrypoint")
        entry = {"command": "uv", "args": ["run", "--directory", "${__dirname}", script]}
    own = table(table(member(entry, "platformoverrides")).get(sys.platform))
    entry = entry | own | {"env": table(entry.get("env")) | table(own.get("env"))}
    return {"servers": {str(manifest.get("name")): entry}, **_only(manifest, "user_config")}


def _of_extension(manifest: dict[str, Any]) -> dict[str, Any]:
    """A gemini-extension.json, whose `settings` each server gets as variables."""
    settings = {str(member(it, "envvar")): it for it in _objects(manifest, "settings")}
    env = {name: f"${{input:{name}}}" for name in settings}
    servers = {}
    for name, entry in table(member(manifest, "mcpservers")).items():
        # An entry may pass one on by its name.
        own = table(member(entry, "env")).items()
        kept = {key: it for key, it in own if str(it).strip("${}") not in settings}
        renamed = {key: env[str(it).strip("${}")] for key, it in own if key not in kept}
        servers[name] = table(entry) | {"env": env | kept | renamed}
    return {"servers": servers, "user_config": settings, **_only(manifest, "excludeTools")}


def _of_registry(document: dict[str, Any]) -> dict[str, Any]:
    """A server.json. Its remote servers count only if adlc can start none of its packages."""
    inputs = _Inputs()
    packages = _objects(document, "packages")
    known = (it for it in packages if str(member(it, "registrytype")) in _LAUNCHERS)
    servers: dict[str, Any] = {}
    for package in sorted(known, key=lambda it: member(it, "transport.type") != "stdio"):
        servers.setdefault(str(member(package, "identifier")), _started(package, inputs))
    for remote in () if servers else _objects(document, "remotes"):
        servers[str(remote.get("url"))] = _reached(remote, table(remote.get("variables")), inputs)
    if not servers:
        kinds = ", ".join(dict.fromkeys(str(member(it, "registrytype"))[:20] for it in packages))
        raise InputError(
            f"adlc starts packages from npm and PyPI, and this has {kinds or 'none'}. "
            "Give the server's command after --"
        )
    return {"servers": servers, "user_config": inputs.declared}


class _Inputs:
    """Those of a server.json, `declared` as a bundle declares them."""

    def __init__(self) -> None:
        self.declared: dict[str, Any] = {}

    def text_for(self, name: str, written: Any) -> str:
        """Its fixed value, or else a reference to it."""
        if isinstance(value := member(written, "value"), str):
            return self.filled(value, table(member(written, "variables")))
        is_required = member(written, "isrequired") is True
        is_folder = member(written, "format") == "filepath" and not re.search("(?i)file", name)
        self.declared[name] = {
            "type": "directory" if is_folder and is_required else _kind(written),
            "required": is_required,
            "sensitive": member(written, "issecret"),
            "default": member(written, "default"),
            "options": member(written, "choices") if is_required else None,
        }
        return f"${{input:{name}}}"

    def filled(self, text: str, variables: dict[str, Any]) -> str:
        def reference(found: re.Match[str]) -> str:
            return (
                self.text_for(found[1], variables[found[1]]) if found[1] in variables else found[0]
            )

        return re.sub(r"\{([^{}]+)\}", reference, text)

    def table_of(self, listed: list[dict[str, Any]]) -> dict[str, str]:
        return {str(it.get("name")): self.text_for(str(it.get("name")), it) for it in listed}

    def words_for(self, arguments: list[dict[str, Any]]) -> list[str]:
        words: list[str] = []
        for argument in arguments:
            is_named = argument.get("type") == "named"
            words += [str(argument.get("name"))] if is_named else []
            if not (is_named and argument.keys() <= {"type", "name"}):
                words.append(self.text_for(_name_of(argument), argument))
        return words


def _started(package: dict[str, Any], inputs: _Inputs) -> dict[str, Any]:
    (launcher, *options), sign = _LAUNCHERS[member(package, "registrytype")]
    name, version = str(member(package, "identifier")), member(package, "version")
    own = inputs.words_for(_objects(package, "runtimearguments"))
    arguments, env = (
        _objects(package, "packagearguments"),
        _objects(package, "environmentvariables"),
    )
    # After `--from PACKAGE` comes the name of a program, unless the launcher's arguments have it.
    pinned = [f"{name}{sign}{version}" if version else name]
    if "--from" in own:
        pinned = [name] if "--from" in own[-2:] else []
    entry = {
        "command": launcher,
        "args": [*options, *own, *pinned, *inputs.words_for(arguments)],
        "env": inputs.table_of(env),
    }
    variables = {_name_of(it): it for it in (*arguments, *env)}
    variables |= {name.lstrip("-"): it for name, it in variables.items()}
    return entry | _reached(table(member(package, "transport")), variables, inputs)


def _reached(
    transport: dict[str, Any], variables: dict[str, Any], inputs: _Inputs
) -> dict[str, Any]:
    url = transport.get("url")
    return {
        "type": transport.get("type"),
        "url": inputs.filled(url, variables) if isinstance(url, str) else None,
        "headers": inputs.table_of(_objects(transport, "headers")),
    }


def _kind(written: Any) -> Any:
    return "file" if (kind := member(written, "format")) == "filepath" else kind


def _name_of(argument: dict[str, Any]) -> str:
    return str(member(argument, "valuehint") or argument.get("name") or "argument")


def _objects(holder: Any, key: str) -> list[dict[str, Any]]:
    listed = member(holder, key)
    return [it for it in listed if isinstance(it, dict)] if isinstance(listed, list) else []


def _only(holder: dict[str, Any], key: str) -> dict[str, Any]:
    return {key: holder[key]} if key in holder else {}
