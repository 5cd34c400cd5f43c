"""What tests of every part share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ADLC = [sys.executable, "-m", "adlc"]


def require(found, what):
    """Return `found`. Without it skip the test, or in CI fail it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def run_adlc(*arguments, timeout=240, **options):
    """Run the real command line."""
    return subprocess.run(
        [*ADLC, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options
    )


def write_tree(root, entries):
    """Make files from text or bytes, and folders from None."""
    for name, content in entries.items():
        path = root / name
        (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root
