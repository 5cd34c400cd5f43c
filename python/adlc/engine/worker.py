"""The process of one job. Its line to adlc brings the settings and takes the events back.

When the line closes, for whatever reason, the worker stops its server and removes its arena.
"""

import os
import signal
import sys
import threading
import traceback
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from adlc.arena.site import Site
from adlc.engine.run import run
from adlc.model.errors import AdlcError

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class _Stopped(BaseException):
    """Not an `Exception`, so that nothing takes it for the failure of one case."""


def main() -> None:
    line = Connection(int(sys.argv[1]))
    os.set_inheritable(line.fileno(), False)
    try:
        try:
            for number in _STOPS:
                signal.signal(number, _stop)
            _work(line)
        finally:
            _ignore_stops()
    except _Stopped:
        pass
    else:
        return
    # The signal may have cut the removal of an arena short, and a new site sweeps those.
    with suppress(AdlcError):
        Site().close()


def _work(line: Connection) -> None:
    with suppress(EOFError, OSError):  # adlc is gone, so there is nobody to tell.
        settings = line.recv()
        if line.poll():
            return  # Stopped while starting: better to make nothing than be cut short making it.
        threading.Thread(target=_watch, args=(line, os.getppid()), daemon=True).start()
        try:
            with closing(run(settings)) as events:
                for event in events:
                    line.send(event)
        except (AdlcError, OSError) as error:
            line.send(error if isinstance(error, AdlcError) else AdlcError(str(error)))
        except Exception:
            line.send(AdlcError(f"internal error in a job\n{traceback.format_exc()}"))


def _watch(line: Connection, parent: int) -> None:
    # A fork of adlc can keep the line open after adlc has died.
    with suppress(OSError):
        while not line.poll(0.5) and os.getppid() == parent:
            pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _stop(*_: object) -> None:
    _ignore_stops()
    raise _Stopped


def _ignore_stops() -> None:
    for number in _STOPS:
        signal.signal(number, lambda *_: None)
