"""The values that a client would ask its user for, and what adlc answers in their place."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adlc.config.client_files import member, table
from adlc.model.credentials import is_credential


@dataclass(frozen=True)
class Input:
    """`value` is None if only the user knows one. It may hold variables."""

    value: str | None
    is_required: bool = True


def declared_inputs(document: Any) -> dict[str, Input]:
    """From VS Code's `inputs`, a bundle's `user_config`, or a plugin's `userConfig`."""
    listed = member(document, "inputs") or member(document, "mcp.inputs")
    inputs = {
        str(member(it, "id")): _input(str(member(it, "id")), it, is_required=True)
        for it in (listed if isinstance(listed, list) else ())
    }
    for name, it in table(member(document, "userconfig")).items():
        inputs[name] = _input(name, it, is_required=member(it, "required") is True)
    return inputs


def variable_for(name: str) -> str:
    """The one that gives an input its value in `--env`."""
    return re.sub(r"\W", "_", name.lstrip("-"), flags=re.A).upper()


def value_of(name: str, inputs: Mapping[str, Input], given: Mapping[str, str]) -> Input:
    if (variable := variable_for(name)) in given:
        return Input(given[variable])
    # A settings file may use an input that another file declares.
    return inputs.get(name) or _input(name, {}, is_required=True)


def _input(name: str, declared: Any, *, is_required: bool) -> Input:
    kind, default = member(declared, "type"), member(declared, "default")
    if member(declared, "sensitive") is True or member(declared, "password") is True:
        return Input("{secret}")
    if kind == "directory":
        return Input("{workspace}")
    options = member(declared, "options")
    if default is None and isinstance(options, list) and options:
        default = member(options[0], "value") or options[0]
    if isinstance(default, list):
        default = next(iter(default), None)
    if isinstance(default, bool | int | float):
        return Input(str(default).lower())
    if isinstance(default, str) and (default or not is_required):
        return Input(default)
    if kind == "file" and is_required:
        return Input(f"{{workspace}}/{variable_for(name).lower()}")
    is_secret = kind not in ("boolean", "number") and is_credential(variable_for(name), "any value")
    return Input("{secret}" if is_secret else None, is_required)
