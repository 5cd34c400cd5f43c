"""How a worker's one answer, or its error, gets back to adlc.

It travels as JSON, since adlc must not unpickle what sabotaged code could have written.
"""

import os
import sys
import traceback
from collections.abc import Callable
from json import dumps, loads
from typing import Any, NoReturn

from adlc.model.errors import AdlcError, InputError


def give(descriptor: int, work: Callable[[], object]) -> NoReturn:
    """In the worker: do `work`, send what comes of it, and end with no clean-up."""
    verdict: dict[str, object]
    try:
        verdict = {"answer": work()}
    except AdlcError as error:
        verdict = {"error": str(error), "input": isinstance(error, InputError)}
    except KeyboardInterrupt:
        verdict = {"error": "interrupted", "input": False}
    except Exception:
        verdict = {"error": f"internal error\n{traceback.format_exc()}", "input": False}
    with open(descriptor, "w") as file:
        file.write(dumps(verdict))
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)


def read(text: str, death: str) -> Any:
    """The answer. Raises the worker's error, or `death` if it gave no whole verdict."""
    try:
        verdict = loads(text)
    except ValueError:
        raise AdlcError(death) from None
    if "error" in verdict:
        raise (InputError if verdict["input"] else AdlcError)(verdict["error"])
    return verdict["answer"]
