"""The script with which bubblewrap ends its set-up: Landlock forbids mounts, so it comes last.

It is given a file with the places to write and to read, and then the command. It is started for
every server, so it imports next to nothing.
"""

import marshal
import posix
import sys

if __name__ == "__main__":
    signal = __import__("_signal")
    sys.path.insert(0, __file__.rsplit("/", 3)[0])
    with open(sys.argv[1], "rb") as rules:
        writable, readable, env = marshal.load(rules)
    # Some servers quit if they cannot send their parent signal 0.
    __import__("_native").landlock_restrict(writable, readable, may_signal=True)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        posix.execve(sys.argv[2], sys.argv[2:], {name: posix.environ[name] for name in env})
    except OSError as error:
        sys.exit(f"cannot run {sys.argv[2]}: {error.strerror}")
