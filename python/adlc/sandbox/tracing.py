"""A server's command, with the tracers that tell which of its lines had each effect."""

import json
import os
from dataclasses import replace
from pathlib import Path

from adlc.sandbox.command import Command
from adlc.sandbox.environment import inherited

_TRACERS = Path(__file__).with_name("tracers")


def with_tracers(command: Command) -> Command:
    """Both, since a launcher may hide which runtime it starts."""
    env = {**inherited(command), **command.env}
    preload = f"--require {json.dumps(str(_TRACERS / 'node.cjs'), ensure_ascii=False)}"
    added = {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_TRACERS), env.get("PYTHONPATH")])),
        "NODE_OPTIONS": f"{preload} {env.get('NODE_OPTIONS', '')}".strip(),
    }
    return replace(command, env={**command.env, **added})
