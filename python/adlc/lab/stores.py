"""The state of a run that is not files: throw-away databases, and the probes that users declare."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

from adlc.arena.postgres import ThrowawayDatabase
from adlc.config.settings import Settings
from adlc.model.effect import RowChange
from adlc.model.verdict import changes_in
from adlc.probes.base import StateProbe
from adlc.probes.declared import build_probe
from adlc.probes.look import look


def reset_apis(probes: Iterable[StateProbe]) -> None:
    """Each declared HTTP probe may have a request that does so."""
    for probe in probes:
        if reset := getattr(probe, "reset", None):
            reset()


class Stores:
    """`values` fill the server's placeholders. `stack` drops what was provisioned."""

    def __init__(self, settings: Settings, workspace: Path, stack: ExitStack) -> None:
        self._database: ThrowawayDatabase | None = None
        self.values: dict[str, str] = {}
        self._declared = [build_probe(each, workspace) for each in settings.probes]
        self.probes, self._states = [*self._declared], list[object]()
        if settings.postgres:
            self._database = database = ThrowawayDatabase(settings.postgres)
            stack.callback(database.drop)
            self.values[database.name] = database.provision()
            self.probes.insert(0, database.probe)
        reset_apis(self._declared)

    def mark(self) -> None:
        """Count changes from now."""
        self._states = [probe.capture() for probe in self.probes]

    def changes(self) -> list[RowChange]:
        """What changed since the last `mark` or `changes`."""
        looks = list(map(look, self.probes, self._states))
        self._states = [each.state for each in looks]
        return [
            RowChange(change.kind, change.path, probe.name)
            for probe, each in zip(self.probes, looks, strict=True)
            for change in changes_in(each.change, probe.name)
        ]

    def reset(self) -> bool:
        """Restore what can be. True if the server's connections had to be cut for that."""
        reset_apis(self._declared)
        return self._database is not None and self._database.reset()

    def hidden(self, text: str) -> str:
        """`text` without a database's URL and password."""
        for name, value in self.values.items():
            text = text.replace(value, f"{{{name}}}")
            if password := urlsplit(value).password:
                text = text.replace(password, "{password}").replace(unquote(password), "{password}")
        return text
