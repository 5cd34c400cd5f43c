"""The process that holds the user's ops: `python -m adlc.gauntlet.ops.worker REQUEST VERDICT`."""

import json
import os
import sys
from functools import partial
from typing import Any

from adlc.gauntlet import verdict
from adlc.gauntlet.ops.selection import choose, run_selection
from adlc.gauntlet.ops.verify import verify_laws
from adlc.model.text import counted


def answer(words: list[str], options: dict[str, Any] | None) -> object:
    """The result of trying the ops with `verify_laws`'s options, or with none their listing."""
    selection = choose(words)
    if options is not None:
        return run_selection(selection, partial(verify_laws, **options)).to_json()
    lines = []
    for spec, catalog in selection:
        lines.append(f"{spec.id} ({counted(len(catalog), 'defendant')})")
        lines += [f"  {law.id}" for law in spec.laws]
    return lines


if __name__ == "__main__":
    request, descriptor = json.loads(sys.argv[1]), int(sys.argv[2])
    del sys.argv[1:]
    os.set_inheritable(descriptor, False)
    verdict.give(descriptor, partial(answer, *request))
