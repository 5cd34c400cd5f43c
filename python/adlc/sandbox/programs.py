"""The folder at the front of a sealed server's PATH: its stand-in programs, and its browser.

A server that runs a program by its full path, or looks for it only as it starts, does not find a
stand-in.
"""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adlc.arena.site import Site
from adlc.model.names import WORD
from adlc.sandbox import consent

_OPENER = "xdg-open"

ITEM = {
    **dict.fromkeys(("name", "Name"), WORD),
    **dict.fromkeys(("id", "Id", "ID"), "1"),
    "metadata": {"name": WORD},
}
OBJECT = {**ITEM, "items": [ITEM], "spec": {}, "status": {}}

# It starts no other program, which would be an effect of the call. As getopt does, it takes a word
# for an option unless that comes after `--`, or may be the value of the option before it.
_SCRIPT = """#!/bin/sh
output=%(text)s before= has_options=yes
for word do
    case "$has_options $before $word" in
        "yes $before --") has_options= ;;
        "yes -"*" $word") ;;
        "yes $before --adlc-"*) echo "unknown option: $word" >&2; exit 2 ;;
    esac
    case "$before $word" in
        *" json" | *" --json" | *" -"*=json | *" -ojson" | *"{{json "*) output=%(json)s ;;
        *" --version" | " version") output=%(version)s ;;
        "-f -" | --file*" -" | *" --"*-stdin) while read -r _; do :; done ;;
    esac
    case "$word" in -*=*) before=value ;; -?*) before=$word ;; *) before=value ;; esac
done
printf '%%s\\n' "$output"
"""


class Programs:
    """The server can run what is in the folder, and cannot change it."""

    def __init__(self, site: Site) -> None:
        self._folder = site.scratch / "programs"
        self._given: dict[str, Any] = {}

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """To add to `env`. A BROWSER of the user's stays."""
        self._folder.mkdir(exist_ok=True)
        if not (opener := self._folder / _OPENER).exists():
            python = os.path.realpath(sys.executable)
            _write(opener, f"#!{python} -IS\n{Path(consent.__file__).read_text()}")
        path = f"{self._folder}:{env.get('PATH', os.defpath)}"
        return {"PATH": path, "BROWSER": env.get("BROWSER", str(opener))}

    def provide(self, outputs: Mapping[str, Any]) -> None:
        """From now there are these stand-ins and no others. None prints the usual."""
        wanted = {name: it for name, it in outputs.items() if name != _OPENER}
        for name in self._given.keys() - wanted.keys():
            (self._folder / name).unlink(missing_ok=True)
        for name, output in wanted.items():
            if name not in self._given or self._given[name] != output:
                _write(self._folder / name, _script(output))
        self._given = wanted


def _script(output: Any) -> str:
    texts = {"text": WORD, "json": json.dumps(OBJECT), "version": "1.0.0"}
    if output is not None:
        texts = dict.fromkeys(texts, output if isinstance(output, str) else json.dumps(output))
    return _SCRIPT % {name: shlex.quote(text) for name, text in texts.items()}


def _write(path: Path, text: str) -> None:
    """In one step, since an earlier call may still be running it."""
    (draft := path.with_name(f".{path.name}")).write_bytes(text.encode(errors="replace"))
    draft.chmod(0o755)
    draft.replace(path)
