"""Jobs in processes of their own, a few at a time."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Generator, Mapping
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from adlc.model.errors import AdlcError

Key = TypeVar("Key")
Value = TypeVar("Value")


def completed(
    jobs: Mapping[Key, Callable[[], Value]], at_once: int
) -> Generator[tuple[Key, Value | AdlcError], None, None]:
    """Each job's value or error, as it ends. Closing the generator stops those still at work."""
    context = multiprocessing.get_context("fork")
    waiting = list(jobs)[::-1]
    running: dict[Any, tuple[Key, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                key = waiting.pop()
                reader, writer = context.Pipe(duplex=False)
                with writer:
                    started = context.Process(target=_work, args=(jobs[key], writer))
                    started.start()
                running[reader] = key, started
            for ready in wait(list(running)):
                key, process = running[ready]
                value = _received(ready)
                process.join()
                del running[ready]
                yield key, value
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.join()


def _received(reader: Any) -> Any:
    with reader:
        try:
            return reader.recv()
        except EOFError:
            return AdlcError("its process died")


def _work(job: Callable[[], object], writer: Connection) -> None:
    # Ctrl-C reaches the parent too. Its one signal unwinds the job, which removes the arena.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, _unwind)
    try:
        value = job()
    except (AdlcError, OSError) as error:
        value = error if isinstance(error, AdlcError) else AdlcError(str(error))
    writer.send(value)


def _unwind(number: int, _: object) -> None:
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)
