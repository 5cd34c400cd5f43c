"""The state of a run that is not files: throw-away databases, and the probes that users declare."""

from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit

from adlc.arena.resource import Resource
from adlc.config.settings import Settings
from adlc.model.verdict import Change, changes_in
from adlc.probes.base import StateProbe
from adlc.probes.declared import build_probe


class Stores:
    """`values` fill the server's placeholders. `stack` drops what was provisioned."""

    def __init__(self, settings: Settings, workspace: Path, stack: ExitStack) -> None:
        self._resources: list[Resource] = []
        if settings.postgres:
            from adlc.arena.postgres import ThrowawayDatabase

            self._resources.append(ThrowawayDatabase(settings.postgres))
        self.values: dict[str, str] = {}
        for resource in self._resources:
            stack.callback(resource.drop)
            self.values[resource.name] = resource.provision()
        self.probes: list[StateProbe] = [resource.probe for resource in self._resources]
        self.probes += [build_probe(each, workspace) for each in settings.probes]
        self._states: list[object] = []

    def mark(self) -> None:
        """Count changes from now."""
        self._states = [probe.capture() for probe in self.probes]

    def changes(self) -> list[Change]:
        """What changed since the last `mark` or `changes`."""
        earlier = self._states
        self.mark()
        pairs = zip(self.probes, earlier, self._states, strict=True)
        return [
            c for probe, old, new in pairs for c in changes_in(probe.diff(old, new), probe.name)
        ]

    def reset(self) -> bool:
        """Restore what adlc made. True if the server's connections had to be cut for that."""
        return sum(resource.reset() for resource in self._resources) > 0

    def hidden(self, text: str) -> str:
        """`text` without a database's URL and password."""
        for name, value in self.values.items():
            text = text.replace(value, f"{{{name}}}")
            if password := urlsplit(value).password:
                text = text.replace(password, "{password}").replace(unquote(password), "{password}")
        return text
