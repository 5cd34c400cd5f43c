"""Scratch space for very many files, which some disks take minutes to delete."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

_SHARED = "/dev/shm"


@contextmanager
def memory_folder(size):
    """A temporary folder in memory if `size` bytes fit there, else on the disk."""
    fits = os.access(_SHARED, os.W_OK) and shutil.disk_usage(_SHARED).free >= size
    folder = tempfile.mkdtemp(prefix="scratch-", dir=_SHARED if fits else None)
    try:
        yield Path(folder)
    finally:
        # Python's own rmtree recurses, so it cannot remove a very deep tree.
        subprocess.run(["rm", "-rf", folder], check=True)
