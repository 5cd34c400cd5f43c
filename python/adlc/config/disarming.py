"""Pointing a command that was written for real data at the workspace instead."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from adlc.model.errors import InputError
from adlc.sandbox.launchers import Launch
from adlc.sandbox.mentions import Mention, in_variable

_SETTINGS_FILE = re.compile(r".*\.(ya?ml|toml|ini|cfg|conf|env|properties|pem|key|crt)", re.I)
_SETTINGS_LABEL = re.compile(r"config|settings|credential|secret|keyfile|key[-_]", re.I)


def disarm(
    words: Sequence[str], env: Mapping[str, str], base: Path
) -> tuple[list[str], dict[str, str], list[str]]:
    """The words and variables with every real data path replaced, and a note on each."""
    launch = Launch(words, base)
    for path in launch.real_paths_in_code():
        raise InputError(
            f"its shell code names the real path {path}, and adlc cannot tell data from program "
            "there. Give the command after --, with {workspace} for the data."
        )
    own = words[: len(words) - len(launch.arguments)]
    # Those of `env A=b` move to the table, where they are replaced like the others.
    own = [word for word in own if word not in {f"{n}={v}" for n, v in launch.env.items()}]
    env = {**env, **launch.env}
    in_arguments = launch.real_paths()
    in_env = {name: in_variable(name, value, launch.base) for name, value in env.items()}
    paths = [mention.path for found in (*in_arguments, *in_env.values()) for mention in found]
    folders = sorted({Path(path) for path in paths if _is_folder(path)})
    notes: dict[str, None] = {}

    def replaced(text: str, found: list[Mention], label: str) -> str:
        stand_ins = [_stand_in(m.path, f"{label} {text[: m.start]}", folders) for m in found]
        for mention, stand_in in zip(found, stand_ins, strict=True):
            notes[f"{mention.path} is replaced by {stand_in}."] = None
        for mention, stand_in in zip(reversed(found), reversed(stand_ins), strict=True):
            text = text[: mention.start] + stand_in + text[mention.end :]
        return text

    options = ["", *(word if word.startswith("-") else "" for word in launch.arguments)]
    arguments = list(map(replaced, launch.arguments, in_arguments, options))
    env = {name: replaced(value, in_env[name], name) for name, value in env.items()}
    return [*own, *arguments], env, list(notes)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) or not (os.path.exists(path) or Path(path).suffix)


def _stand_in(path: str, label: str, folders: list[Path]) -> str:
    """Every folder becomes the workspace, the only one sure to exist, and a file goes in it."""
    if Path(path) in folders:
        return "{workspace}"
    if _SETTINGS_FILE.fullmatch(path) or _SETTINGS_LABEL.search(label):
        raise InputError(
            f"{path} looks like its settings or keys. The server needs them, but they may lead it "
            "to real data that adlc cannot replace. Give the command after --, with a copy in "
            "--fixture or, if the file names no data, its path from {project}."
        )
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is a socket or a device, which adlc cannot replace with a copy")
    return f"{{workspace}}/{Path(path).name}"
