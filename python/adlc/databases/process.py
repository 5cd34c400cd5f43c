"""An engine's process, which is confined to one folder and has no network.

SQL can write files and run programs, so an engine needs that as much as the server does.
"""

import errno
import os
import select
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from adlc.arena.site import Site
from adlc.sandbox import linux
from adlc.sandbox.confinement import Bounds, Confinement
from adlc.sandbox.family import Family
from adlc.sandbox.supervisor import Verdict, send_plan
from adlc.sandbox.view import View

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /proc /sys /etc/ld.so.cache /etc/passwd
    /etc/group /etc/nsswitch.conf /etc/hosts /etc/localtime /etc/os-release /etc/ssl/openssl.cnf
""".split()
_NOBODY = 65_534
_LOG_SHOWN = 1_500
_GRACE_SECONDS = 2


class EngineProcess:
    """Runs `words` in the site's tree, under a keeper, so that it ends when adlc does.

    A program that `refuses_root` is run as another user. It gets `last_signal`, if that is given,
    before it is killed.
    """

    def __init__(
        self,
        words: Sequence[str],
        site: Site,
        confinement: Confinement,
        *,
        refuses_root: bool = False,
        last_signal: int | None = None,
    ) -> None:
        self._log, self._last_signal = site.scratch / "log", last_signal
        plan = _plan(words, site, confinement, refuses_root and os.geteuid() == 0)
        self._line, theirs = socket.socketpair()
        with theirs, open(self._log, "wb") as log:
            self._family = Family(theirs, subprocess.DEVNULL, log.fileno(), log.fileno())
        # Unbuffered, so that `select` knows of the line that follows the first.
        self._heard = self._line.makefile("rb", buffering=0)
        try:
            send_plan(self._line, plan, _refuse)
            if failure := self._heard.readline().strip().partition(b" ")[2]:
                raise OSError(failure.decode())
        except BaseException:
            self.stop()
            raise

    def has_ended(self, patience: float = 0) -> bool:
        return bool(select.select([self._line], [], [], patience)[0])

    def has_succeeded(self, patience: float) -> bool:
        return self.has_ended(patience) and self._heard.readline().strip() == b"0"

    def last_words(self) -> str:
        return self._log.read_bytes()[-_LOG_SHOWN:].decode(errors="replace").strip()

    def stop(self) -> None:
        if self._last_signal and not self.has_ended():
            for pid in self._family.members():
                if linux.parent_of(pid) == self._family.keeper.pid:
                    with suppress(OSError):
                        os.kill(pid, self._last_signal)
            self.has_ended(_GRACE_SECONDS)
        with self._line, self._heard, suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        self._family.keeper.wait()


def _refuse(*_: object) -> Verdict:
    return "refuse", errno.EACCES


def _view(program: str, site: Site, confinement: Confinement) -> View:
    """Less than a server may read, since SQL can read files and no supervisor serves decoys."""
    home, prefix = Path(os.path.realpath(Path.home())), Path(program).parent.parent
    parts = ["bin", "sbin", "lib", "lib64", "libexec"]
    if prefix not in (home, home / ".local"):
        parts.append("share")
    own = [str(site.path), program, *(str(prefix / part) for part in parts)]
    places = [*_SYSTEM, *confinement.devices, *own]
    readable = [os.path.realpath(place) for place in places if os.path.exists(place)]
    return View(
        open=readable,
        system=(),
        decoys={},
        with_secrets=(),
        real_home=str(home),
        home=str(site.tree),
        any_file="",
        any_folder="",
        program=program,
        logins={},
        real_files=readable,
    )


def _plan(
    words: Sequence[str], site: Site, confinement: Confinement, leaves_root: bool
) -> dict[str, object]:
    folder = str(site.tree)
    env = {"PATH": os.defpath, "HOME": folder, "TMPDIR": folder, "LC_ALL": "C"}
    view = _view(words[0], site, confinement)
    plan = confinement.plan(words, env, folder, Bounds([site.tree], site.scratch, view=view))
    if leaves_root and (
        disguised := confinement.as_user(cast(list[bytes], plan["words"]), _NOBODY)
    ):
        plan["words"] = disguised
    elif leaves_root:
        site.path.chmod(0o1711)
        for path in (site.tree, *site.tree.rglob("*")):
            os.chown(path, _NOBODY, _NOBODY, follow_symlinks=False)
        # It can change the mode of no user's file, and a supervisor may not see another's calls.
        plan |= {"user": _NOBODY, "guarded": None}
    return plan
