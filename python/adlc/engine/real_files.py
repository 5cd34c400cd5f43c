"""The user's own files that the server is pointed at, where no confinement guards them."""

from collections.abc import Sequence
from pathlib import Path

from adlc.checks.containment import write_escape
from adlc.lab.target import Target
from adlc.model.case import ArenaCase
from adlc.model.finding import Finding
from adlc.model.step import Stop
from adlc.sandbox.exposed import ExposedFolders
from adlc.sandbox.mentions import fill

_ADVICE = (
    "Give the server {workspace}, with a copy of your files by --fixture, or install bubblewrap. "
    "If it is meant to write there, add --ignore {project}/PATH."
)


class RealFilesChanged(Exception):
    """Every further call could do more harm."""


class RealFiles:
    """`reports` are files that adlc itself writes meanwhile."""

    def __init__(self, target: Target, reports: Sequence[str | Path]) -> None:
        settings = target.settings
        here = {"project": str(settings.project)}
        probed = (str(probe.declaration.get("path", "")) for probe in settings.probes)
        named = (fill(path, here) for path in (*probed, *settings.ignore))
        spared = [*reports, *(Path(path).expanduser() for path in named if path[:1] in ("/", "~"))]
        spared += [settings.model.saved] if settings.model else []
        if settings.findings and not settings.project.is_relative_to(settings.findings):
            spared.append(settings.findings)
        self._folders = ExposedFolders(target.command, target.confinement, spared)
        self.warning = self._folders.warning
        self._changes: list[str] = []

    def check(self) -> None:
        if self.findings():
            raise RealFilesChanged

    def findings(self) -> tuple[Finding, ...]:
        """It is never repeated to confirm it, nor saved for replay."""
        self._changes += self._folders.changes()
        finding = Finding(
            check=write_escape.name,
            severity="error",
            case=ArenaCase((Stop(),), "real_files"),
            meaning="your own files changed while the server ran",
            detail="\n".join(self._changes),
            advice=_ADVICE,
        )
        return (finding,) if self._changes else ()
