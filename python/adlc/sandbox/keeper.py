"""The process between adlc and a server, which ends the server's whole tree when adlc ends.

A gauntlet's worker is kept in the same way.

It runs as a script, in a session of its own, so a signal to adlc's process group misses it. Its
line to adlc carries the plan in, and out the supervisor's listener, a line once the server runs (or
the reason why it does not), then the exit status. Anything more from adlc, or the line's end,
means stop.

It is started for every server, so it imports next to nothing: not even adlc's package. It stays
outside the seccomp filter, since it must open /proc after the supervisor has died.
"""

import marshal
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any

    from adlc.sandbox import linux
elif __name__ == "__main__":
    import _signal as signal  # `signal` loads `enum`, which would double the start-up

    sys.path.append(os.path.dirname(__file__))
    import linux


def main(line: int, owner: int) -> None:
    os.set_inheritable(line, False)
    with open(line, "rb", closefd=False) as incoming:
        try:
            plan = marshal.load(incoming)
        except EOFError:
            return
    wakened, waken = os.pipe()
    os.set_blocking(waken, False)
    signal.set_wakeup_fd(waken, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    linux.adopt_orphans()
    # A fork of adlc can keep the line open. This signal also comes when only the thread that
    # started the keeper ends, so it is merely a call to look at who the parent is now.
    patience = None if linux.signal_on_parent_death(signal.SIGCHLD) else 0.2

    try:
        _restrict(plan)
    except OSError as error:
        _tell(line, f"0 {_one_line(error)}")
        return
    server = _start(plan, line)
    status = None
    try:
        while (status := _reap(server)) is None and os.getppid() == owner:
            ready = select.select([line, wakened], [], [], patience)[0]
            signals = set(os.read(wakened, 4096)) if wakened in ready else set()
            if line in ready or signals - {signal.SIGCHLD}:
                break
    finally:
        _kill_tree(server, reaped=status is not None)
    # The keeper holds the server's pipes too, so whoever sees them close finds the status waiting.
    _tell(line, str(-signal.SIGKILL if status is None else status))


def _restrict(plan: "dict[str, Any]") -> None:
    """Restrict the keeper too: some servers quit if they cannot send their parent signal 0."""
    # Loaded by its path: with -I and -S, adlc itself cannot be imported.
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    if plan["landlock"] is not None:
        __import__("_native").landlock_restrict(*plan["landlock"])
        linux.drop_capabilities()


def _start(plan: "dict[str, Any]", line: int) -> int:
    keeper = os.getpid()
    failure, failed = os.pipe()
    server = os.fork()
    if server == 0:
        try:
            _become_server(plan, keeper, line)
        except Exception as error:
            os.write(failed, _one_line(error).encode())
        finally:
            os._exit(127)
    os.close(failed)
    _tell(line, f"{server} {os.read(failure, 4096).decode()}")
    return server


def _become_server(plan: "dict[str, Any]", keeper: int, line: int) -> None:
    os.setsid()
    linux.signal_on_parent_death(signal.SIGKILL)
    if os.getppid() != keeper:
        return
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.chdir(plan["cwd"])
    # Not the keeper, which must still open /proc once the supervisor has gone.
    if any(plan["watched"]):
        __import__("_native").filter_calls(line, *plan["watched"])
    if user := plan.get("user"):
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    os.execve(plan["words"][0], plan["words"], plan["env"])


def _reap(server: int) -> int | None:
    """Collect the children that have ended, and give the server's status if it is one."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == server:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def _kill_tree(server: int, *, reaped: bool) -> None:
    if not reaped or not linux.IS_LINUX:
        linux.kill(-server)
    if not reaped and linux.kill(server):
        os.waitpid(server, 0)
    linux.kill_children(spared=set())


def _one_line(error: Exception) -> str:
    return ascii(str(error))[1:-1]


def _tell(line: int, message: str) -> None:
    try:
        os.write(line, f"{message}\n".encode())
    except OSError:
        return  # adlc is gone, which the main loop is about to notice.


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
    os._exit(0)
