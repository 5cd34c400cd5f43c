"""Gives calls to the recorder and the trace, and tells the user. No fault here holds a call up."""

import os
import sys
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from adlc.guard.checkout import holds, home
from adlc.guard.recorder import Recorder
from adlc.guard.telling import Report
from adlc.model.history import Call
from adlc.model.pointer import with_strings
from adlc.model.secret import Redactor
from adlc.model.text import printable

if TYPE_CHECKING:
    from adlc.proxy.attribution import Attribution

# Hosts commonly give a call a minute.
_PATIENCE_SECONDS = 15.0
_REMEMBERED_LINES = 10_000


class Recording:
    """One thread does the work, in order. The others wait for it, but not for long."""

    def __init__(
        self,
        root: str,
        trace: "Attribution | None" = None,
        patience: float = _PATIENCE_SECONDS,
        secrets: Collection[str] = (),
    ) -> None:
        """`secrets` are those that the server was given, which only its proxy knows."""
        self._redact = Redactor(secrets) if secrets else None
        self.agent = f"proxy:{os.urandom(6).hex()}"
        self._root = root
        self._recorder, self._trace, self._patience = Recorder(root), trace, patience
        self._worker = ThreadPoolExecutor(1)
        self._overdue: Future[None] | None = None
        self._has_spoken = threading.Event()
        self._running: list[Call] = []
        self._said: set[str] = set()
        self.has_calls_since_rest = False

    def prepare(self) -> None:
        def work() -> None:
            self._tell(self._recorder.prepare())
            if holds(self._root, home()):
                self._tell_line("to watch a project, give `adlc proxy` its folder with --root")

        self._worker.submit(work)

    def server_has_spoken(self) -> None:
        self._has_spoken.set()

    def begin(self, call: Call) -> None:
        def work() -> None:
            self._running.append(call)
            if self._redact:
                call.arguments = with_strings(call.arguments, self._redact, keys=True)
            self._tell(self._recorder.begin(call))
            if self._has_spoken.is_set():
                self._follow(call, lambda trace: trace.look())
            self._follow(call, lambda trace: trace.begin(call))

        self.has_calls_since_rest = True
        self._await(work, call, "it went to the server before adlc had looked at the files")

    def end(self, call: Call, *, may_go_on: bool = False) -> None:
        def work() -> None:
            self._follow(call, lambda trace: trace.end(call, may_go_on=may_go_on))
            self._running.remove(call)
            self._tell(self._recorder.end(call))

        self._await(work, call, "its reply went to the host before adlc had looked at the files")

    def doubt(self, why: str) -> None:
        """For every running call."""

        def work() -> None:
            self._tell_line(why)
            for call in self._running:
                if why not in call.doubts:
                    call.doubts.append(why)

        self._worker.submit(work)

    def rest(self) -> None:
        def work() -> None:
            # No call is left to carry what the server did after the last.
            last = Call(self.agent, "", "")
            self._follow(last, lambda trace: last.doubts.extend(trace.unclaimed()))
            for doubt in last.doubts:
                self._tell_line(doubt)
            self._tell(self._recorder.rest(self.agent, is_gone=True))

        self.has_calls_since_rest = False
        self._await(work, None, "")

    def finish(self) -> None:
        """Waits for whatever is overdue."""
        self._worker.submit(bool).result()

    def _await(self, work: Callable[[], None], call: Call | None, if_late: str) -> None:
        if self._overdue and not self._overdue.done():
            if call:
                call.doubts.append(if_late)
            self._overdue = self._worker.submit(work)
            return
        done = self._worker.submit(work)
        if wait([done], self._patience).done:
            done.result()
            return
        self._overdue = done
        if call:
            call.doubts.append(if_late)
        self._tell_line(f"a look has taken over {self._patience:g} s. Calls go on without it")

    def _follow(self, call: Call, step: "Callable[[Attribution], None]") -> None:
        try:
            if self._trace:
                step(self._trace)
        except Exception as error:
            for each in {call, *self._running}:
                each.doubts.append(f"the trace failed: {printable(repr(error), 200)}")

    def _tell_line(self, line: str) -> None:
        report = Report()
        report.add_for_user([line])
        self._tell(report)

    def _tell(self, report: Report) -> None:
        """A breach is told each time, and anything else once."""
        lines = {it.removeprefix("adlc:").strip() for it in report.for_user.splitlines()}
        news = {it for it in lines - self._said if not it.endswith(":")}
        if news or report.status == "fail":
            if len(self._said) > _REMEMBERED_LINES:
                self._said.clear()
            self._said |= news
            sys.stderr.write(report.for_user + "\n")
