"""Asks git, apart from the caller's folder and variables."""

import os
import subprocess


def git(*words: str) -> str | None:
    """What it printed, or None if it failed."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *words], cwd="/", env=env, input=b"", capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)
