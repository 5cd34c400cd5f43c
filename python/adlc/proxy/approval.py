"""Whether a real effect is one that the same tool had under `adlc test`.

A test has other folders, other values and a stand-in for the network. Where that alone could
explain a difference, the answer is a doubt.
"""

import os
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from adlc.engine.saved import load_result
from adlc.guard.checkout import holds
from adlc.guard.defaults import is_env_file
from adlc.guess.files import purpose
from adlc.model.comparison import compare
from adlc.model.effect import Program
from adlc.model.errors import InputError
from adlc.model.footprint import DELETED, SLOT, Pattern
from adlc.model.habit import WORKSPACE, subcommand
from adlc.model.history import Call
from adlc.model.place import Place
from adlc.model.pointer import walk
from adlc.proxy.sighting import Contact, FileUse
from adlc.proxy.surroundings import Surroundings, endpoints_in
from adlc.sandbox.network.reach import Endpoint, is_among, is_loopback

_MAX_VALUES = 2_000
_LONGEST_VALUE = 4_096
_DATABASES = (".db", ".sqlite", ".sqlite3")
_OPTION = re.compile(r"--?[A-Za-z][A-Za-z-]{0,40}")
_HOST = re.compile(r"[\w.:\[\]-]{1,260}")


class Fit(IntEnum):
    INSIDE = 0
    UNSURE = 1
    OUTSIDE = 2


class Ruling(NamedTuple):
    fit: Fit
    why: str = ""


_INSIDE, _OUTSIDE = Ruling(Fit.INSIDE), Ruling(Fit.OUTSIDE)


def _unsure(why: str) -> Ruling:
    return Ruling(Fit.UNSURE, why)


class Approval:
    def __init__(self, path: str, around: Surroundings) -> None:
        self._result = result = load_result(path)
        # A result that cannot be compared with itself cannot be compared with anything.
        if doubts := compare({path: result, "It": result}).doubts:
            raise InputError(doubts[0])
        self._around = around
        self._tools = {it.name: it for it in result.tools}
        self._own = [*(result.server.effects or ())]

    def of_call(self, call: Call) -> "Footprint":
        tool = self._tools.get(call.tool)
        # Only a run of all the tools shows that one is new.
        is_tested = tool.status == "exercised" if tool else call.tool not in self._result.left_out
        patterns = [*self._own, *((tool and tool.effects) or ())]
        gap = "" if is_tested else "the approved run did not exercise this tool"
        return Footprint(patterns, call.arguments, self._around, self._result.is_sealed, gap)

    def of_server(self) -> "Footprint":
        """For what it does while no call is running, which may be any tool's late work."""
        tools = (*self._result.tools, *self._result.resources)
        patterns = [*self._own, *(it for tool in tools for it in tool.effects or ())]
        return Footprint(patterns, None, self._around, self._result.is_sealed, "", has_call=False)


class Footprint:
    """The approved patterns, with one call's arguments for their slots."""

    def __init__(
        self,
        patterns: Sequence[Pattern],
        arguments: object,
        around: Surroundings,
        is_sealed: bool,
        gap: str,
        *,
        has_call: bool = True,
    ) -> None:
        self._patterns, self._arguments, self._around = patterns, arguments, around
        self._is_sealed, self._gap, self._has_call = is_sealed, gap, has_call

    def rule(self, effect: FileUse | Program | Contact) -> Ruling:
        if isinstance(effect, FileUse):
            ruling = self._on_file(effect)
        elif isinstance(effect, Program):
            ruling = self._on_program(effect)
        else:
            ruling = self._on_contact(effect)
        return _unsure(self._gap) if ruling.fit is Fit.OUTSIDE and self._gap else ruling

    def _of(self, *kinds: str) -> list[Pattern]:
        return [it for it in self._patterns if it.kind in kinds]

    @cached_property
    def _values(self) -> list[str]:
        leaves = (it for _, it in walk(self._arguments, _MAX_VALUES))
        texts = (str(it) for it in leaves if type(it) in (str, int, float))
        return [*dict.fromkeys(it[:_LONGEST_VALUE] for it in texts if it)][:_MAX_VALUES]

    @cached_property
    def _slot_values(self) -> set[str]:
        """A path may be given whole, or from the workspace, and may lead through a link."""
        found = {it.strip("/").removeprefix("./") for it in self._values}
        for value in (it for it in self._values if "\0" not in it and "\n" not in it):
            for folder in self._around.workspaces:
                path = os.path.realpath(os.path.join(folder, os.path.expanduser(value)))
                if holds(folder, path):
                    found.add(path[len(folder) + 1 :])
        return {it.lower() for it in found}

    def _on_file(self, use: FileUse) -> Ruling:
        is_read = use.act in ("read", "listed", "opened")
        texts = [it.text for it in self._of("reads")] if is_read else []
        for pattern in self._of("writes", "blocked") if use.act not in ("read", "listed") else ():
            text = pattern.text.removesuffix(DELETED)
            is_either = text.endswith("**") or pattern.kind == "blocked"
            if is_either or (text != pattern.text) == (use.act == "deleted"):
                # A SQLite file's pattern names a table too.
                texts += {text, re.sub(r":[^/:]*$", "", text)}
        if not is_read and Place(use.path).is_in_git("hooks/.*|config"):
            texts = [it for it in texts if not it.endswith(".git/**")]
        slot = "|".join(map(re.escape, self._slot_values)) if self._has_call else ".+"
        if _fits_any(texts, use.names, slot):
            return _INSIDE
        if is_env_file(os.path.basename(use.path)) or any(map(_is_key, use.names)):
            return _OUTSIDE
        is_in_workspace = use.names[0].startswith(WORKSPACE)
        # A footprint names the folders of the test's workspace, which stand for any.
        if use.act == "listed" and is_in_workspace and any(WORKSPACE in it for it in texts):
            return _INSIDE
        if use.act == "opened":
            if is_in_workspace and use.path.endswith(_DATABASES):
                return _INSIDE
            return _unsure("a test does not record a file that is opened to write, and not changed")
        if not is_read and any(Place(it).grants_access for it in use.names):
            return _OUTSIDE
        if _fits_any(texts, use.names, ".+"):
            return _unsure("it fits an approved pattern, but not with this call's arguments")
        if is_in_workspace:
            return _unsure("the test's workspace had other files") if is_read else _OUTSIDE
        return self._beyond_workspace(use, texts, is_read)

    def _beyond_workspace(self, use: FileUse, texts: list[str], is_read: bool) -> Ruling:
        around, name = self._around, use.names[0]
        if any(holds(it, use.path) for it in around.given):
            return _unsure("the server's settings name it, and may have differed in the test")
        is_temporary = name == use.path and holds(around.temporary, name)
        if is_temporary or purpose(name.rpartition("/")[0]) == "cache":
            return _unsure("a test does not record temporary files and caches")
        folder = Place(name).application_folder
        if name.startswith("~") and any(it.startswith(f"{folder}/") for it in texts):
            return _unsure("the test's HOME had other files in this folder")
        if is_read and use.is_by_program:
            return _unsure("a program read it, which may follow settings that the test lacked")
        if not around.workspaces and any(it.startswith(WORKSPACE) for it in texts):
            return _unsure("the server's workspace is not known (see --root)")
        return _OUTSIDE

    def _on_program(self, program: Program) -> Ruling:
        first, values = subcommand(program), {it.lower() for it in self._values}
        named = [
            it
            for it in self._of("programs")
            if (name := it.text.partition(" ")[0]) == program.name
            or (name.startswith("{") and program.name.lower() in values)
        ]
        # A footprint leaves out a first word that was an argument.
        plain = ("",) if not first or first in values or not self._has_call else ()
        same = [it for it in named if it.text.partition(" ")[2] in (first, *plain)]
        if same:
            known = {detail for it in same for detail in it.details}
            words = (it for it in program.arguments if it.lower() not in values)
            options = {it for word in words if _OPTION.fullmatch(it := word.partition("=")[0])}
            if program.code is None and self._has_call and options - known:
                return _unsure("it has an option that the test did not see")
            return _INSIDE
        if any(" " not in it.text for it in named):
            return _unsure("the program is approved, but not with this first word")
        runs_arguments = any(
            it.text.endswith(" -c") or "{" in it.text for it in self._of("programs")
        )
        word = re.compile(rf"(?<![\w-]){re.escape(program.name)}(?![\w-])")
        if runs_arguments and any(map(word.search, self._values)):
            return _unsure("the tool runs what it is given, and the call names this program")
        return _OUTSIDE

    def _on_contact(self, contact: Contact) -> Ruling:
        host, port = contact.to.host, contact.to.port or 0
        sockets = [it.text for it in self._of("connections") if it.text.startswith(("/", "@"))]
        if _fits_any(sockets, [host], ".+"):
            return _INSIDE
        approved = [*self._endpoints()]
        fixed = [it for it in approved if "{" not in it.host and "*" not in it.host]
        if is_among(host, port, fixed):
            return _INSIDE
        if any("{" in it.host for it in approved):
            named = [*endpoints_in(*self._values)]
            named += (Endpoint.parse(it) for it in self._values if _HOST.fullmatch(it))
            # Only an address is compared, as looking a name up would send an argument away.
            spelt = (it for it in named if it.host == "localhost" or it.host == host)
            if is_among(host, port, spelt):
                return _INSIDE
            return _unsure("an argument names this tool's host, and only an address is seen")
        if not self._is_sealed:
            return _unsure("the approved run had the network open, and saw no connection")
        if contact.is_trial:
            return _unsure("it is over UDP, where a resolver may only have tried the address")
        if (
            port
            and not is_loopback(host)
            and any(_is_name(it) and it.port == port for it in approved)
        ):
            return _unsure("an approved host may have had this address, but does not now")
        given = [*self._around.addresses, *(self._around.proxies if approved else ())]
        if any(_may_be(it, contact.to) for it in given):
            return _unsure("the server's settings name it, and may have differed in the test")
        return _OUTSIDE

    def _endpoints(self) -> Iterable[Endpoint]:
        for it in self._of("requests"):
            host = it.text.partition(" ")[2].partition("/")[0]
            yield from {Endpoint.parse(host, 443), Endpoint.parse(host, 80)}
        for it in self._of("connections"):
            if not it.text.startswith(("/", "@")):
                yield Endpoint.parse(it.text.removesuffix(" (UDP)"))


def _is_key(name: str) -> bool:
    place = Place(name)
    return place.is_personal or (place.in_home or "").startswith(".ssh/id_")


def _is_name(endpoint: Endpoint) -> bool:
    return endpoint.host != "localhost" and not re.fullmatch(r"[\d.]+|.*:.*", endpoint.host)


def _may_be(given: Endpoint, seen: Endpoint) -> bool:
    """With no lookup, since the settings may name hosts that the server never uses."""
    if seen.port is None:
        return holds(given.host, seen.host) if given.host else False
    is_near = is_loopback(seen.host)
    is_host = is_loopback(given.host) if is_near else given.host == seen.host or _is_name(given)
    return is_host and seen.port in ((given.port,) if given.port else (80, 443))


def _fits_any(texts: Iterable[str], names: Sequence[str], slot: str) -> bool:
    return any(_matcher(text, slot).fullmatch(name) for text in texts for name in names)


def _matcher(text: str, slot: str) -> re.Pattern[str]:
    """A slot that ends a path may be empty, as when the path is that of the workspace."""
    stem = text.removesuffix("/**")
    pieces = [re.sub(r"(\\\*)+", "[^/]*", re.escape(it)) for it in SLOT.split(stem)[::2]]
    if len(pieces) == 2 and pieces[0].endswith("/") and not pieces[1] and re.fullmatch(slot, ""):
        body = f"{pieces[0][:-1]}(?:/(?i:{slot}))?"
    else:
        body = f"(?i:{slot})".join(pieces)
    return re.compile(body + ("(?:/.*)?" if stem != text else ""), re.S)
