"""The commented adlc.toml that `adlc init` writes."""

import os
import re
from pathlib import Path
from textwrap import indent
from typing import Any

import tomli_w

from adlc.config import secrets
from adlc.config.choices import Choices
from adlc.config.keys import KEYS, LIMITS, ONLY_TYPED
from adlc.config.settings import MIN_EXERCISED
from adlc.model.credentials import may_be_credential
from adlc.model.errors import InputError

_HEAD = """\
# Settings for `adlc test`. Every option has a key here; `adlc test --help` lists them.
# Paths are relative to this file. {workspace} is the throw-away folder that the server may use.
"""
_EXAMPLES = {
    "env": {"ROOT": "{workspace}", "API_TOKEN": "{secret}"},
    "fixture": "tests/fixture",
    "skip": ["send_email"],
    "ignore": ["*.log"],
    "strict": True,
}
_TABLES = """
# A call that works, for a tool that adlc reports as untested.
# [[seeds]]
# tool = "write_file"
# arguments = { path = "notes.txt", content = "hello" }
# expectation = { kind = "creates", paths = ["notes.txt"] }

# A finding to accept. It is still reported, but does not fail the run.
# [[accept]]
# id = "collateral_change-0123456789"
# paths = ["created.txt"]
# reason = "move_file is documented to overwrite."
"""


def starter_text(choices: Choices) -> str:
    """A settings file for `choices.folder` that repeats `choices`, but for their secrets."""
    chosen = {name: _hidden(name, value) for name, value in choices.values.items()}
    chosen.setdefault("min_exercised", MIN_EXERCISED)
    if chosen.get("jobs") == 0:
        chosen["jobs"] = "auto"
    if "shard" in chosen:
        chosen["shard"] = "{}/{}".format(*chosen["shard"])
    names = [name for name in KEYS if name in chosen and name not in (*LIMITS, *ONLY_TYPED)]
    entries = [_entry(name, chosen[name], choices.folder) for name in names]
    entries += [
        _entry(name, example, choices.folder, "# ")
        for name, example in _EXAMPLES.items()
        if name not in chosen
    ]
    if limits := [f"{name} = {chosen[name]}\n" for name in LIMITS if name in chosen]:
        entries.append("".join(["\n[limits]\n", *limits]))
    text = "".join([_HEAD, *entries, _TABLES])
    if re.search("[\ud800-\udfff]", text):
        raise InputError("an option is not valid text, which a TOML file cannot hold")
    return text


def _hidden(name: str, value: Any) -> Any:
    if name == "command":
        return secrets.decoyed(value, {})[0]
    if name == "env":
        return {k: v if "${" in v else secrets.hide_variable(k, v) for k, v in value.items()}
    if name == "headers":
        return {
            k: secrets.hide_header(k, v) if "${" not in v and may_be_credential(k, v) else v
            for k, v in value.items()
        }
    if name in ("url", "model_url", "postgres") and "${" not in value:
        variable = "PGPASSWORD" if name == "postgres" else f"ADLC_{name.upper()}_SECRET"
        return secrets.hide_within(value, variable)
    return value


def _entry(name: str, value: Any, folder: Path, prefix: str = "") -> str:
    """A table is written with dotted keys, so that a key which is added later is not in it."""
    plain = _plain(value, folder)
    pairs = plain.items() if isinstance(plain, dict) else [(name, plain)]
    start = f"{name}." * isinstance(plain, dict)
    text = "".join(start + tomli_w.dumps({key: item}, indent=2) for key, item in pairs)
    return f"\n# {KEYS[name].help}\n{indent(text, prefix)}"


def _plain(value: Any, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item, folder) for item in value]
    return os.path.relpath(value, folder) if isinstance(value, Path) else value
