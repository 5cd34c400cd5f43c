"""The user's credentials that a project's tests could come upon."""

import os
from collections.abc import Iterable
from pathlib import Path

from adlc.config.secrets import secrets_in, unmistakable
from adlc.model.home import CREDENTIALS
from adlc.sandbox.decoys import decoys_in_code

_TELLING = 12


def credentials_around(project: Path) -> frozenset[str]:
    """Those of the environment, the project and HOME."""
    places = [project, *(Path.home() / name for name in CREDENTIALS)]
    in_files = (one for at in places for _, it in decoys_in_code(str(at)) for one in it.secrets)
    return frozenset(secrets_in((), os.environ) | unmistakable(in_files))


def shows_part_of(credentials: Iterable[str], text: str) -> bool:
    """Redaction knows only whole credentials, and sabotage cuts them."""
    return any(
        credential[at : at + _TELLING] in text
        for credential in credentials
        for at in range(max(1, len(credential) - _TELLING + 1))
    )
