"""Runs inside a Python server, and writes down which of its lines had each effect.

It imports nothing of adlc's, and runs on Python 3.9 and later. `lab/trail.py` reads what it writes.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import glob
import importlib.machinery
import importlib.util
import json
import linecache
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, wraps
from types import FrameType, TracebackType
from typing import Any

_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/(.*)")
# Beyond one of these, the server's frames only wait for a call.
_DISPATCHER = re.compile(r"-packages/(mcp|fastmcp)/|/asyncio/events\.py$")
_REQUEST = re.compile(r"[A-Z]+ \S+(?= HTTP/1)")
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_MOST_FRAMES, _MOST_TEXT = 8, 8_000
# For each audit event, where its paths are, each with the place of its folder's descriptor.
_CHANGES = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.chmod": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(1, 3)],
    "os.symlink": [(1, 2)],
}

_handed_over: contextvars.ContextVar[list[dict[str, Any]]] = contextvars.ContextVar("adlc")
_thread = threading.local()


@cache
def _own_files(folder: str) -> set[str]:
    """Of the distribution in `folder` that has the script or the module that was started."""
    main = os.path.realpath(getattr(sys.modules["__main__"], "__file__", "/"))
    for record in glob.glob(f"{glob.escape(folder)}/*.dist-info/RECORD"):
        names = {line.rsplit(",", 2)[0] for line in linecache.getlines(record)}
        if os.path.relpath(main, os.path.realpath(folder)) in names:
            return names
    return set()


@cache
def _is_own(path: str) -> bool:
    if installed := _INSTALLED.match(path):
        return installed[2] in _own_files(installed[1])
    return not path.startswith(("<", os.path.dirname(os.__file__), __file__))


def _own_frames(frames: Iterable[tuple[FrameType, int]]) -> list[dict[str, Any]]:
    own = []
    for frame, line in frames:
        if _DISPATCHER.search(path := frame.f_code.co_filename):
            break
        if _is_own(path):
            function = frame.f_code.co_name
            own.append({"path": path, "line": line, "function": function, "since": time.time()})
    return own


def _stack() -> Iterator[tuple[FrameType, int]]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame, frame.f_lineno
        frame = frame.f_back


def _origin() -> list[dict[str, Any]]:
    """The server's frames here, and then where it handed the work to this task or thread."""
    return [*_own_frames(_stack()), *_handed_over.get([])][:_MOST_FRAMES]


def _quietly(note: Callable[..., Any]) -> Callable[..., Any]:
    """Its own reads are not noted, and the server never sees it fail."""

    def guarded(*args: Any) -> Any:
        if getattr(_thread, "is_busy", False):
            return None
        _thread.is_busy = True
        try:
            with suppress(Exception):
                return note(*args)
        finally:
            _thread.is_busy = False

    return guarded


def _write(kind: str, words: list[str], frames: list[dict[str, Any]] | None = None) -> None:
    stack = []
    for frame in _origin() if frames is None else frames:
        path, line = frame["path"], frame["line"]
        lines = [linecache.getline(path, at) for at in range(line - 2, line + 2)]
        stack.append({**frame, "path": os.path.abspath(path), "lines": lines})
    os.write(_trail, json.dumps({"kind": kind, "words": words, "stack": stack}).encode() + b"\n")


def _path(name: Any, folder: int | None = None) -> str:
    if isinstance(name, int):
        return os.readlink(f"/proc/self/fd/{name}")
    return os.path.join(_path(folder) if folder and folder > 0 else os.getcwd(), os.fsdecode(name))


@_quietly
def _note_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        path = _path(args[0], getattr(_thread, "folder", None))
        if not (isinstance(args[0], int) or path.endswith(".pyc")):
            _write("change" if args[2] & _WRITES else "read", [path])
    elif event in _CHANGES:
        paths = [_path(args[at], args[folder]) for at, folder in _CHANGES[event]]
        _write("mode" if event == "os.chmod" else "change", paths)
    elif event in ("os.listdir", "os.scandir", "os.truncate"):
        _write("change" if event == "os.truncate" else "read", [_path(args[0] or ".")])
    else:
        _write("run", [*map(os.fsdecode, args if event == "os.system" else args[1])])


_EVENTS = {*_CHANGES, "open", "os.listdir", "os.scandir", "os.truncate"}
_EVENTS |= {"os.system", "os.exec", "os.posix_spawn", "subprocess.Popen"}


@_quietly
def _note_sent(data: Any) -> None:
    text = data[:_MOST_TEXT]
    text = text if isinstance(text, str) else bytes(text).decode(errors="replace")
    request = _REQUEST.match(text)
    _write("request" if request else "send", [request[0] if request else text])


@_quietly
def _note_end(trace: TracebackType | None = None) -> None:
    frames: list[tuple[FrameType, int]] = []
    while trace:
        frames.insert(0, (trace.tb_frame, trace.tb_lineno))
        trace = trace.tb_next
    _write("end", [], _own_frames(frames) if frames else None)


def _before(owner: Any, name: str, note: Callable[..., object]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def noted(*args: Any, **kwargs: Any) -> Any:
        with suppress(TypeError):
            note(*args)
        return original(*args, **kwargs)

    setattr(owner, name, noted)


def _follow_folders() -> None:
    """The audit event of `os.open` leaves out the folder that its path starts at."""
    original = os.open

    def opened(*args: Any, **kwargs: Any) -> int:
        _thread.folder = kwargs.get("dir_fd")
        try:
            return original(*args, **kwargs)
        finally:
            _thread.folder = None

    os.open = opened
    os.supports_dir_fd.add(opened)


def _follow_hand_overs() -> None:
    copy_context = contextvars.copy_context
    create_task = asyncio.BaseEventLoop.create_task
    submit = concurrent.futures.ThreadPoolExecutor.submit

    def with_origin() -> contextvars.Context:
        context = copy_context()
        if origin := _quietly(_origin)():
            context.run(_handed_over.set, origin)
        return context

    def created(*args: Any, **kwargs: Any) -> Any:
        return with_origin().run(create_task, *args, **kwargs)

    def submitted(pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, with_origin().run, work, *args, **kwargs)

    contextvars.copy_context = with_origin
    asyncio.BaseEventLoop.create_task = created  # type: ignore[method-assign]
    concurrent.futures.ThreadPoolExecutor.submit = submitted  # type: ignore[method-assign]


def _follow_sends() -> None:
    def sent(_: object, data: object, *__: object) -> None:
        _note_sent(data)

    for name in ("send", "sendall"):
        _before(socket.socket, name, sent)
    with suppress(ImportError):
        import ssl

        _before(ssl.SSLSocket, "send", sent)
        _before(ssl.SSLObject, "write", sent)
    with suppress(ImportError):
        import sqlite3

        def connect(*args: Any, **kwargs: Any) -> Any:
            connection = original(*args, **kwargs)
            connection.set_trace_callback(_note_sent)
            return connection

        original = sqlite3.connect
        sqlite3.connect = sqlite3.dbapi2.connect = connect


def _run_the_one_that_this_hides() -> None:
    others = [it for it in sys.path if it != os.path.dirname(__file__)]
    if (spec := importlib.machinery.PathFinder.find_spec("sitecustomize", others)) and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_the_one_that_this_hides()
    _trail = os.open(
        f"{os.environ['TMPDIR']}/.adlc-trail-{os.getpid()}",
        os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND,
    )
    sys.addaudithook(lambda event, args: event in _EVENTS and _note_event(event, args))
    _follow_folders()
    _follow_hand_overs()
    _follow_sends()
    _before(sys, "excepthook", lambda *error: _note_end(error[2]))
    for _owner, _name in ((sys, "exit"), (os, "_exit"), (os, "abort")):
        _before(_owner, _name, lambda *_: _note_end())
