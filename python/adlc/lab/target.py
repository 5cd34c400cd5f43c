"""The server under test, before it is started."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from adlc.arena.arena import Arena
from adlc.checks.check import Check
from adlc.checks.plugins import checks_with
from adlc.config.databases import check_databases, watched_addresses
from adlc.config.secrets import secrets_in, unmistakable
from adlc.config.settings import Settings
from adlc.config.wishes import wishes_of
from adlc.databases.engines import Wishes
from adlc.databases.kinds import MONGODB, REDIS
from adlc.lab.bookkeeping import Mark
from adlc.lab.network import outside_hosts
from adlc.mcp.transport import Transport
from adlc.model.answer import Answer
from adlc.model.credentials import is_opaque, without_scheme
from adlc.model.errors import InputError, NoSandbox, ServerError
from adlc.model.secret import Redactor
from adlc.model.text import counted, printable
from adlc.model.verdict import Verdict
from adlc.sandbox import supervisor
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import UNCONFINED, Confinement, choose
from adlc.sandbox.decoys import decoys_in_code
from adlc.sandbox.environment import inherited
from adlc.sandbox.mentions import placeholders
from adlc.sandbox.network.reach import Endpoint, is_among
from adlc.sandbox.network.registries import launcher_settings
from adlc.sandbox.network.traffic import Traffic
from adlc.sandbox.readable import Readable
from adlc.sandbox.tracing import with_tracers

Wrap = Callable[[Transport, Arena, Traffic | None], Transport]
"""Puts a transport of its own between adlc and each start of the server.

There is no traffic unless the network is sealed.
"""

_OF_AN_API = "Calls really reach the API of the probe {!r}, and may delete what it holds."
_NO_RESET = 'Nothing puts that back, unless the probe has a key such as reset = "POST /reset".'
_OPEN_NETWORK = (
    "The network is open: any request that a call makes is really sent, and adlc does not see it. "
    "Give the server no real credentials."
)


@dataclass
class Learned:
    """What one start teaches the later ones.

    `copied` are the real places that the server gets a copy of, and `home` holds what it installed.
    `habits` are None until they have been looked for. A start `lingers` if it goes on after the
    handshake.
    """

    copied: list[str] = field(default_factory=list)
    home: Path | None = None
    habits: frozenset[str] | None = None
    lingers: bool = False
    has_started: bool = False
    # It has asked for the client's root, which is the workspace, and did so before any call.
    takes_root: bool = False
    asks_for_root_first: bool = False
    has_browser: bool = False
    browser_profiles: list[str] = field(default_factory=list)
    # Its own lists of trusted authorities, by their real paths.
    bundles: Mapping[str, bytes] = field(default_factory=dict)
    # Without these it does not start, or does not list its tools.
    answers: tuple[Answer, ...] = ()
    bookkeeping: set[Mark] = field(default_factory=set)
    # By the kind of each throw-away engine that the server has, the name of its database.
    databases: dict[str, str] = field(default_factory=dict)
    # Of specs on an API that cannot be put back.
    verdicts: dict[str, Verdict] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    """All that is known about a server before it starts."""

    settings: Settings
    command: Command | None
    checks: Mapping[str, Check]
    wrap: Wrap | None = None
    learned: Learned = field(default_factory=Learned)
    is_traced: bool = False

    @classmethod
    def of(cls, settings: Settings, wrap: Wrap | None = None) -> "Target":
        if not settings.command and not settings.url:
            raise InputError("no server was named: adlc test -- COMMAND {workspace}")
        command = None
        if settings.command:
            command = Command.parse(
                settings.command, env=settings.env, cwd=settings.cwd, project=settings.project
            )
            if command.uses("postgres") and not settings.postgres:
                raise InputError("the command uses {postgres}; name a server with --postgres URL")
        target = cls(settings, command, checks_with(settings.plugins), wrap)
        notes = check_databases(settings, is_sealed=target.is_sealed)
        target = replace(target, settings=replace(settings, notes=(*settings.notes, *notes)))
        if target.runs_elsewhere and not settings.unconfined:
            why = "runs in a container or on another host" if command else "is already running"
            raise ServerError(
                f"the server {why}, so adlc cannot confine it, and its calls could change real "
                "data. Let adlc start it directly, or pass --unconfined"
            )
        if settings.network == "sealed" and command and not target.is_sealed:
            # If it cannot be confined either, that matters more.
            choose(unconfined=settings.unconfined)
            why_not = supervisor.obstacle() or "the server runs in a container or on another host"
            raise (ServerError if target.runs_elsewhere else NoSandbox)(
                f"the network cannot be sealed here: {why_not}. Pass --network open to let the "
                "server's requests really be sent"
            )
        if settings.scratch and not target.is_watched:
            raise ServerError(
                f"--scratch needs adlc to intercept file access, but {target.why_unwatched}"
            )
        for kind in filter(None, target.wishes.addresses.values()):
            kind.require()
        return target

    def traced(self) -> "Target":
        """With a tracer in the server. What that start teaches stays with it."""
        command = self.command and with_tracers(self.command)
        return replace(self, command=command, learned=deepcopy(self.learned), is_traced=True)

    @cached_property
    def wishes(self) -> Wishes:
        """The throw-away engines that the settings call for."""
        return wishes_of(self.settings) if self.is_sealed else Wishes()

    @property
    def has_no_sql(self) -> bool:
        """Whether the settings name databases, and none of them takes SQL."""
        kinds = {*self.wishes.addresses.values()}
        return bool(kinds) and kinds <= {MONGODB, REDIS}

    @cached_property
    def redacted(self) -> Redactor:
        lines = launcher_settings(self.command) if self.command else ()
        settings = self.settings
        given = secrets_in((*settings.command, "", *lines), {**settings.env, **settings.headers})
        held = [*(self.readable.secrets if self.readable else ())]
        values = (*settings.env.values(), *settings.headers.values())
        held += filter(is_opaque, (it[without_scheme(it) :] for it in values))
        given |= {it[without_scheme(it) :] for it in given}
        for _, decoy in decoys_in_code(str(settings.fixture)) if settings.fixture else ():
            held += decoy.secrets
        return Redactor({*given, *unmistakable(held)})

    @cached_property
    def readable(self) -> Readable | None:
        """None if adlc does not start the server itself."""
        if self.command is None or self.command.escapes_confinement:
            return None
        return Readable(self.command, self.settings.allow_read, self.scratch, self.settings.home)

    @cached_property
    def is_sealed(self) -> bool:
        is_wanted = self.settings.network == "sealed" and not self.runs_elsewhere
        return is_wanted and supervisor.obstacle() is None

    @cached_property
    def why_unwatched(self) -> str | None:
        """Why no supervisor sees the server's files and programs, if none does."""
        if self.runs_elsewhere:
            return "adlc does not start the server itself"
        if not self.confinement.confines and not self.is_sealed:
            return supervisor.obstacle() or "the server is neither confined nor sealed"
        return supervisor.obstacle()

    @property
    def is_watched(self) -> bool:
        return self.why_unwatched is None

    @cached_property
    def scratch(self) -> list[str]:
        rests = (str(it).rpartition("{project}/")[2] for it in self.settings.scratch)
        named = (self.settings.project / rest for rest in rests)
        if "/" in (places := [*map(os.path.realpath, named)]):
            raise InputError("--scratch cannot be /; name the folder that the server writes to")
        return places

    @cached_property
    def reaches_outside(self) -> bool:
        return not self.is_sealed or bool(outside_hosts(self.settings))

    def has_program(self, name: str) -> bool:
        """Whether it is on the server's PATH."""
        env = {**inherited(self.command), **self.command.env} if self.command else {}
        return shutil.which(name, path=env.get("PATH")) is not None

    def allows(self, host: str) -> bool:
        """Whether `--allow-host` covers the `HOST[:PORT]` of a request."""
        allowed, (name, port) = (
            [*map(Endpoint.parse, self.settings.allow_hosts)],
            Endpoint.parse(host),
        )
        return any(is_among(name, each, allowed) for each in ([port] if port else [80, 443]))

    @property
    def caution(self) -> str | None:
        """What the user should know before any call is made."""
        if not self.is_sealed:
            return _OPEN_NETWORK
        said = []
        if hosts := ", ".join(self.settings.allow_hosts):
            said.append(f"What a call sends to {hosts} is really sent, and adlc does not see it.")
        own = (probe for seed in self.settings.seeds for probe in seed.probes)
        for probe in (it.declaration for it in (*self.settings.probes, *own)):
            if str(probe.get("kind")).lower() == "http":
                said.append(_OF_AN_API.format(probe.get("name", "api")))
                said += [] if "reset" in probe else [_NO_RESET]
        return " ".join(dict.fromkeys(said)) or None

    @property
    def runs_elsewhere(self) -> bool:
        return self.command is None or self.command.escapes_confinement

    @cached_property
    def confinement(self) -> Confinement:
        return UNCONFINED if self.runs_elsewhere else choose(unconfined=self.settings.unconfined)

    @property
    def was_given_workspace(self) -> bool:
        return self.command is not None and self.command.uses("workspace")

    @property
    def is_contained(self) -> bool:
        """Whether the server promised to stay in the workspace."""
        return self.settings.contained or self.was_given_workspace or self.learned.takes_root

    @cached_property
    def may_accept(self) -> bool:
        """Whether the user may say yes to the server, since no call can reach real data."""
        probes = (
            *self.settings.probes,
            *(it for seed in self.settings.seeds for it in seed.probes),
        )
        is_real = self.reaches_outside or any(watched_addresses(probes))
        return self.confinement.confines and not is_real

    @property
    def takes_relative_paths(self) -> bool:
        """Whether a relative path can be trusted to start in the arena."""
        return self.was_given_workspace or self.starts_in_workspace

    @property
    def starts_in_workspace(self) -> bool:
        return self.command is not None and self.command.starts_in_workspace

    @property
    def may_meet_itself(self) -> bool:
        """Whether two starts of the server at once could have any state in common."""
        is_open = not self.confinement.confines or self.settings.allow_hosts
        return bool(is_open or shared_state(self.settings))

    def blind_spots(self, unbounded: Collection[str] = ()) -> Iterator[str]:
        """What a run with this server cannot see, for the report."""
        yield from self.settings.notes
        if names := ", ".join(self.settings.without):
            yield f"what these strategies find, which --without leaves out: {names}"
        if self.command is None:
            yield "how a fresh process behaves: the server was already running, and never restarted"
        else:
            yield from self.command.notes
        if self.is_watched:
            yield "the server's temporary folder, and what its launcher does before it starts"
        else:
            yield f"programs, and files beyond the arena such as HOME: {self.why_unwatched}"
        if not self.confinement.confines:
            yield "what became of real files that the server changed: it was not confined"
        if not self.is_sealed:
            yield "the network: it was open, so requests were really sent"
        elif hosts := ", ".join(self.settings.allow_hosts):
            yield f"requests to {hosts}: under --allow-host they were really sent, unchecked"
        if secrets_in(self.settings.command, self.settings.env):
            yield "a leak of the credential that the server was given; give {secret} in its place"
        tools = printable(", ".join(sorted(unbounded)), 300)
        if not self.is_contained:
            rest = f"{counted(len(unbounded), 'tool')} can reach any path ({tools})"
            yield (
                "whether the server stays in one folder: it was not given {workspace}, and "
                f"{rest if tools else 'an escape is only a warning'}; "
                "--contained makes that an error"
            )
        elif tools:
            yield (
                f"whether tools that run any command stay in the workspace ({tools}); "
                "--contained makes leaving it an error"
            )


def shared_state(settings: Settings) -> str | None:
    """What several runs at once would have in common, so that each saw the others' calls."""
    if settings.url and not (settings.command and "port" in placeholders(settings.url)):
        return "one server at a fixed --url (let adlc start it, with {port} in the URL)"
    for probe in settings.probes:
        declared = probe.declaration
        path = str(declared.get("path", "/")).replace("{workspace}", ".")
        if path.startswith(("/", "~", "{")):
            return f"the state that the probe {declared.get('name', declared.get('kind'))} watches"
    return None
