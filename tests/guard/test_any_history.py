"""Undo gives back exactly the old paths or changes nothing, whatever came before."""

import json
import os
import shutil
import subprocess
import sys

from tests.support import ROOT, require

# As a user whom modes bind, on a disk of its own that can be filled.
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=4m tmpfs "$1" || exit 77
exec unshare --user --map-user=1000 "$0" -m tests.guard.any_history "$@"
"""


def test_after_any_calls_edits_kills_and_a_full_disk(tmp_path):
    last = os.environ.get("ADLC_HISTORIES", "30")
    words = [require(shutil.which("unshare"), "unshare"), "-Urm", "sh", "-c", ON_A_SMALL_DISK]
    words += [sys.executable, tmp_path, "1", last]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    require(done.returncode != 77 and "unshare:" not in done.stderr, "a mount of its own")
    assert done.returncode == 0 and not done.stderr, done.stderr
    print(seen := json.loads(done.stdout))
    assert len(seen) == 8 and min(seen.values()) >= 3, seen
