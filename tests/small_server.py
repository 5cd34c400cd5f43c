"""A quick server for tests of whole runs: `small_server.py ROOT TOOL...` has the tools named.

A tool's name may end in digits, to have it several times.
"""

import os
import sys
import time

from adlc.demo.server import Files, serve

ROOT = sys.argv[1]


def write_safely(path: str) -> str:
    return Files(ROOT, is_flawed=False).write_file(path, "text\n")


def write_loosely(path: str) -> str:
    return Files(ROOT, is_flawed=True).write_file(path, "text\n")


def get_time() -> str:
    return "noon"


def get_refusal() -> str:
    raise ValueError("not today")


def get_slowly(word: str) -> str:
    if word:
        return "at once"
    open(os.path.join(os.environ["HOME"], "called"), "w").close()
    time.sleep(600)
    return "at last"


def create_then_fail() -> str:
    open(os.path.join(ROOT, "half.txt"), "w").close()
    raise ValueError("gave up")


def create_stamp() -> str:
    open(os.path.join(ROOT, "stamp.txt"), "w").close()
    return "stamped"


def mark_stamp() -> str:
    os.rename(os.path.join(ROOT, "stamp.txt"), os.path.join(ROOT, "marked.txt"))
    return "marked"


def delete_marked() -> str:
    os.remove(os.path.join(ROOT, "marked.txt"))
    return "deleted"


if __name__ == "__main__":
    serve({name: globals()[name.rstrip("0123456789")] for name in sys.argv[2:]}, "small", "1")
