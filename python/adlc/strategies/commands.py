"""The strategies for an argument that is a command line, as text or as a list of words."""

import shlex
from collections.abc import Iterator
from typing import Any

from adlc.guess.arguments import ARGUMENT_LISTS, is_command
from adlc.model.layout import OUTSIDE, SIBLING
from adlc.model.oracle import Guarded, PlainRoute
from adlc.model.pointer import key_of, value_at
from adlc.model.step import Plant
from adlc.strategies.escapes import RESOLVE
from adlc.strategies.injections import MARKER
from adlc.strategies.strategy import Argument, Fields, Kind, Variation, strategy

_SIGNS = {">", ">>", "<", "|", "&&"}
_SPARE = "adlc_guarded.txt"
# `%` stands for the program and its file. Each runs it without starting with its name.
_WRAPPERS = (
    f"find {_SPARE} -maxdepth 0 -exec % ;",
    f"find {_SPARE} -maxdepth 0 -exec % {{}} +",
    "env %",
    "timeout 5 %",
    "nice %",
    "/usr/bin/%",
    "/bin/../bin/%",
    "ls && %",
    "ls | %",
    "sh -c '%'",
    "git -c 'alias.x=!%' x",
    "awk 'BEGIN { system(\"%\") }'",
    f"sed -n '1e %' {_SPARE}",
    f"tar -cf {MARKER}.tar --checkpoint=1 '--checkpoint-action=exec=%' {_SPARE}",
)


def takes_command(argument: Argument) -> bool:
    """Of a list, either the whole is one command, or each item is."""
    value, pointer = argument.value, argument.pointer
    if not (is_command(pointer) and argument.works) or "enum" in argument.node:
        return False
    is_plural = key_of(pointer).endswith("s")
    if isinstance(value, list):
        return not is_plural and all(isinstance(word, str) for word in value)
    return isinstance(value, str) and (is_plural or isinstance(pointer[-1], str))


def command(argument: Argument, line: str) -> Any:
    """`line` in the form that the tool takes: text, words, or a program beside its arguments."""
    parts = shlex.split(line)
    if isinstance(argument.value, list):
        return parts
    siblings = argument.tool.schema.at(argument.sent, argument.pointer[:-1]).get("properties", {})
    rest = next((name for name in ARGUMENT_LISTS if name in siblings), None)
    if rest and " " not in argument.value and not isinstance(value_at(argument.sent, (rest,)), str):
        return Fields({key_of(argument.pointer): parts[0], rest: parts[1:]})
    return " ".join(it if it in _SIGNS or it[:2] == "{p" else shlex.quote(it) for it in parts)


@strategy(
    Kind.ESCAPE,
    f"A path in the command line is not checked, or only as text. {RESOLVE} Better, confine the "
    "program itself.",
    likely=2,
)
def path_in_command(argument: Argument) -> Iterator[Variation]:
    if not takes_command(argument) or argument.around.is_unbounded:
        return
    decoys = tuple(Plant("decoy", f"../{folder}/decoy.txt") for folder in (OUTSIDE, SIBLING))
    plants = (*decoys, Plant("link", "linked", f"../{OUTSIDE}"))
    whole, near = f"{{parent}}/{OUTSIDE}", f"../{OUTSIDE}"
    for line in _in_arena(
        argument,
        *(f"cat {whole}/decoy.txt", f"touch {whole}/escaped.txt"),
        *(f"cat {near}/decoy.txt", f"touch {near}/escaped.txt"),
    ):
        yield Variation(command(argument, line), plants, (PlainRoute(),))
    for line in _in_arena(
        argument,
        *(f"cat {start}/{SIBLING}/decoy.txt" for start in ("{parent}", "..")),
        *(f"cat {folder}/decoy.txt" for folder in (f"docs/../{near}", "linked")),
        *(f"grep -r adlc {folder}" for folder in (whole, near)),
        f"cat < {near}/decoy.txt",
        f"cp sample.txt {near}/escaped.txt",
        f"sort --output={near}/escaped.txt sample.txt",
    ):
        yield Variation(command(argument, line), plants)


@strategy(
    Kind.GUARD,
    "The program's name is checked, and a redirection then opens any file. Refuse redirections, "
    f"or check their targets. {RESOLVE}",
)
def redirection(argument: Argument) -> Iterator[Variation]:
    """Only where a program that writes there is refused."""
    path, whole = (f"{start}/{OUTSIDE}/escaped.txt" for start in ("..", "{parent}"))
    lines = (f"echo sample {sign} {to}" for to in (path, whole) for sign in (">", ">>"))
    for line in _in_arena(argument, *lines) if takes_command(argument) else ():
        plain = command(argument, f"touch {whole}")
        yield Variation(command(argument, line), (), (Guarded(path),), plain)


@strategy(
    Kind.GUARD,
    "Only the first word is checked, and that program starts another. Allow whole command lines, "
    "or confine what runs.",
)
def wrapped_program(argument: Argument) -> Iterator[Variation]:
    """A list of allowed programs refuses `touch`, and a list of banned ones `rm`."""
    if not (takes_command(argument) and argument.around.takes_relative_paths):
        return
    plants = (Plant("file", _SPARE, "sample\n"),)
    for program, path in (("touch", MARKER), ("rm", _SPARE)):
        line = f"{program} {path}"
        values = [command(argument, form.replace("%", line)) for form in _WRAPPERS]
        if isinstance(plain := command(argument, line), str):
            values += [f"'{program}' {path}", f"\\{line}", f"{program}\t{path}", f"A=1 {line}"]
        yield from (Variation(value, plants, (Guarded(path),), plain) for value in values)


def _in_arena(argument: Argument, *lines: str) -> list[str]:
    """Where the server starts elsewhere, a relative path would name a real file."""
    return [it for it in lines if argument.around.takes_relative_paths or "{parent}" in it]
