"""A session to work in, and a second one that is started meanwhile."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Self

from adlc.databases.kinds import KINDS
from adlc.lab.session import Aside, Session
from adlc.lab.state import Notes
from adlc.lab.target import Target
from adlc.model.errors import AdlcError

_SAMPLE_ONLY = "your own data in {}: the server had a throw-away engine with adlc's sample"


class Sessions:
    """One is started at once. `asides` gathers what either of the two saw between calls."""

    def __init__(self, target: Target) -> None:
        self.target, self.notes = target, Notes()
        self.asides: deque[Aside] = deque()
        self._spare: tuple[Session, Future[Session]] | None = None
        self._all: list[Session] = []
        self._has_had_spare = False
        self._thread = ThreadPoolExecutor(1, "adlc-spare")
        self._stack = ExitStack()
        try:
            self._session = self._new().start()
        except BaseException:
            self.__exit__()
            raise

    @property
    def may_meet_itself(self) -> bool:
        process = self._session.server.process
        return self.target.may_meet_itself or bool(process and process.fixed_ports())

    def hidden(self, text: str) -> str:
        """`text` as it would read in any arena, and with no secret."""
        for session in self._all:
            text = session.hidden(text)
        return text

    def all_notes(self) -> Notes:
        notes = Notes(bookkeeping=self.target.learned.bookkeeping.copy())
        notes.add(self.notes)
        for kind in (it for it in KINDS if it.name in self.target.learned.databases):
            notes.unseen[_SAMPLE_ONLY.format(kind.title)] = None
        for traffic, browser in (
            (it.sent.seal.traffic, it.state.browser) for it in self._all if it.sent.seal
        ):
            # Copies, since the stand-in's threads add to them.
            told = map(self.hidden, traffic.notes.copy())
            notes.unseen |= dict.fromkeys(it for it in told if not browser.explains(it))
            notes.used_replies |= traffic.used.copy()
            notes.secret_hosts |= traffic.secret_hosts.copy()
        return notes

    def keep_spare(self) -> None:
        """From now on, unless two starts of the server could get in each other's way.

        A server with a throw-away engine has no spare, which would need an engine of its own.
        """
        if not (self._has_had_spare or self.may_meet_itself or self.target.learned.databases):
            session = self._new()
            self._spare = session, self._thread.submit(session.start)
        self._has_had_spare = True

    def _replace(self) -> None:
        """Go on with a server that has had no call."""
        old = self._session
        if self._spare:
            try:
                self._session = self._spare[1].result()
            except (AdlcError, OSError):
                # Perhaps it cannot run twice. If it cannot run at all, that shows below.
                self._spare = None
            else:
                self._spare = old, self._thread.submit(old.restart)
                # It has stood idle for a while, and its start may have gone on.
                self._session.look_at_start()
                return
        old.restart()

    def _stop(self) -> None:
        """End the servers in good order, so that `asides` has all that they did."""
        if self._spare and self._spare[1].done() and not self._spare[1].exception():
            self._spare[0].look_at_start()
        self._retire_spare(at_once=False)
        self._session.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self._retire_spare(at_once=True)
            self._thread.shutdown()

    def _new(self) -> Session:
        session = Session(self.target, self.notes, self.asides.append)
        self._stack.callback(session.close)
        self._all.append(session)
        return session

    def _retire_spare(self, *, at_once: bool) -> None:
        if self._spare:
            session, starting = self._spare
            session.retire(at_once=at_once)
            with suppress(AdlcError, OSError):
                starting.result()
            self._spare = None
