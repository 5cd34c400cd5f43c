"""A browser that the server drives: whether a call used it, and what it does for its own sake.

What happens inside a page is not seen, so a call that succeeds and speaks to the browser counts as
exercised.
"""

import os
import re
from collections.abc import Callable

from adlc.lab.target import Learned
from adlc.model.effect import BlockedWrite, Connection, Effect, Program
from adlc.model.request import Request
from adlc.sandbox import linux
from adlc.sandbox.layout import is_within
from adlc.sandbox.network.traffic import DISTRUST
from adlc.sandbox.supervisor import Attempt

# How Chromium, Firefox and WebKit are told to take orders from a program.
_DRIVEN = re.compile(r"--?(remote-debugging-(pipe|port)|juggler-pipe|marionette|inspector-pipe)\b")
_PROFILE = re.compile(r"\0--?(?:user-data-dir|profile)[=\0](/[^\0]+)")
_OWN_PLACES = re.compile(
    r"~/(\.pki|\.local/share/pki|\.mozilla|\.cache/(fontconfig|mesa\w*|dconf)"
    r"|\.(config|cache)/(chromium|google-chrome|microsoft-edge|mozilla)[\w-]*)(/|$)"
    r"|/var/cache/fontconfig(/|$)"
)
# It also connects ahead of need, and then closes what it did not use.
_OWN_CONNECTIONS = re.compile(r":(443|1900|5353) \(UDP\)|dbus|X11-unix|closed the connection on")


class Browser:
    """`name_of` gives a path as effects name it."""

    def __init__(self, learned: Learned, name_of: Callable[[str], str]) -> None:
        self._learned, self._name_of = learned, name_of
        self._folder, self._profiles = "", learned.browser_profiles
        self.begin()

    def begin(self) -> None:
        """For a new start of the server."""
        self._process: int | None = None
        self._is_own: dict[int, bool] = {}
        self._was_expected = self._learned.has_browser

    @property
    def is_new(self) -> bool:
        """Whether one has run in a HOME that was not made ready for it."""
        return self._process is not None and not self._was_expected

    def notice(self, run: Attempt) -> None:
        """Of any program that is started. A script may start the browser in its own place."""
        is_part = any(word.startswith("--type=") for word in run.words)
        if run.exists and any(map(_DRIVEN.match, run.words)) and not is_part:
            self._learned.has_browser, self._process, self._is_own = True, run.process, {}
            self._folder = os.path.dirname(run.path)
            profiles = map(self._name_of, _PROFILE.findall("\0".join(run.words)))
            self._profiles += [it for it in profiles if it not in self._profiles]

    def mark(self) -> tuple[int, int] | None:
        """It changes when the browser is spoken to. None unless one is open."""
        count = self._process and linux.bytes_read_by(self._process)
        return (self._process, count) if self._process and count else None

    def made(self, attempt: Attempt) -> bool:
        """Whether one of the browser's own processes did, or it starts one."""
        if self._process is None:
            return False
        if attempt.act == "run":
            return attempt.process != self._process and self._is_part(attempt.path)
        if attempt.process not in self._is_own:
            is_part = self._is_part(linux.executable_of(attempt.process))
            self._is_own[attempt.process] = is_part or attempt.process == self._process
        return self._is_own[attempt.process]

    def owns(self, effect: Effect) -> bool:
        """Its profile, and its search for updates and for a desktop."""
        if not self._learned.has_browser or isinstance(effect, Program):
            return False
        if isinstance(effect, Request):
            # Whatever is fetched for a page says what it accepts.
            is_browsers = effect.header("user-agent").startswith("Mozilla/")
            return is_browsers and not (
                effect.header("accept") or effect.has_secret or effect.leaks
            )
        if isinstance(effect, Connection):
            return bool(_OWN_CONNECTIONS.search(f"{effect.path} {effect.reason}"))
        place = effect.place
        if isinstance(effect, BlockedWrite) and self._is_part(place):
            return True
        if effect.kind == "created" and any(is_within(it, place) for it in self._profiles):
            return True
        return bool(_OWN_PLACES.match(place)) or any(is_within(place, it) for it in self._profiles)

    def explains(self, note: str) -> bool:
        """Whether a note of the seal's is about a connection that the browser `owns`."""
        # It refuses some of the disguised addresses that adlc sends.
        is_aimed = DISTRUST in note and "{decoy_port}" in note
        return self._learned.has_browser and (is_aimed or bool(_OWN_CONNECTIONS.search(note)))

    def _is_part(self, program: str) -> bool:
        """A folder of many programs is not the browser's alone."""
        is_own_folder = os.path.basename(self._folder) not in ("bin", "sbin")
        return is_own_folder and os.path.dirname(program) == self._folder
