"""The state of a run that is not files: throw-away databases, and the probes that users declare."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

from adlc.arena.postgres import ThrowawayDatabase
from adlc.databases.engines import Engines
from adlc.lab.target import Target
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

    def __init__(self, target: Target, workspace: Path, stack: ExitStack) -> None:
        settings = target.settings
        self._database: ThrowawayDatabase | None = None
        self.values: dict[str, str] = {}
        self._declared = [build_probe(each, workspace) for each in settings.probes]
        self._probes, self._states = [*self._declared], list[object]()
        if settings.postgres:
            self._database = database = ThrowawayDatabase(settings.postgres)
            stack.callback(database.drop)
            self.values[database.name] = database.provision()
            self._probes.insert(0, database.probe)
        reset_apis(self._declared)
        self.engines = Engines(target.wishes, target.confinement, target.learned.databases)
        stack.callback(self.engines.close)
        self.engines.start_named()

    @property
    def probes(self) -> list[StateProbe]:
        """All that a spec can name."""
        taken = {probe.name for probe in self._probes}
        return [*self._probes, *(it for it in self.engines.started() if it.name not in taken)]

    def mark(self) -> None:
        """Count changes from now."""
        self._states = [probe.capture() for probe in self._probes]
        for engine in self.engines.started():
            engine.mark()

    def changes(self) -> list[RowChange]:
        """What changed since the last `mark` or `changes`."""
        looks = list(map(look, self._probes, self._states))
        self._states = [each.state for each in looks]
        changes = [
            RowChange(change.kind, change.path, probe.name)
            for probe, each in zip(self._probes, looks, strict=True)
            for change in changes_in(each.change, probe.name)
        ]
        return changes + [it for engine in self.engines.started() for it in engine.changes()]

    def reset(self, *, to_sample: bool = False) -> bool:
        """Restore what can be. True if the server cannot go on after that.

        An engine keeps what the server wrote as it started, unless it goes back `to_sample`.
        """
        reset_apis(self._declared)
        are_usable = [engine.put_back(to_sample=to_sample) for engine in self.engines.started()]
        was_cut = self._database is not None and self._database.reset()
        return was_cut or not all(are_usable)

    def hidden(self, text: str) -> str:
        """`text` without a database's URL and password."""
        for name, value in self.values.items():
            text = text.replace(value, f"{{{name}}}")
            if password := urlsplit(value).password:
                text = text.replace(password, "{password}").replace(unquote(password), "{password}")
        return text
