"""Compile a function with all its edits in it, each behind a switch.

`x = a + b` becomes `if SITE in ON: x = a - b` and `else: x = a + b`. So nothing is compiled for a
defendant, and the same question tells which lines a test reaches.
"""

import ast
import builtins
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from adlc.gauntlet.suite import edits
from adlc.gauntlet.suite.targets import Definition, Function, constants_in, defaults_of
from adlc.model.gauntlet import MutationClass

ON = "__adlc_edits__"
# More than this are the entries of a table.
_MOST_A_SITE = 40
_ATOMS = ast.Name | ast.Call | ast.Attribute | ast.Subscript | ast.JoinedStr | ast.stmt
_OF_THE_SYSTEM = re.compile(r"\b(sys\.version_info|sys\.platform|os\.name)\b")
_HEADS = {ast.For: "iter", ast.AsyncFor: "iter", ast.Match: "subject"}


@dataclass(frozen=True, slots=True)
class Edit:
    """`instead` in place of the text at `span`. It is switch `number` of `site`, if it has one.

    `constants` are those around it. `scope` is the line of the innermost function that holds it.
    """

    slug: str
    mutation_class: MutationClass
    line: int
    span: tuple[int, int, int, int]
    instead: str
    site: str
    number: int = 0
    constants: tuple[Any, ...] = ()
    scope: int = 0


class Reached(set[str]):
    """In place of the switches, it keeps each site that asks, and leaves it off."""

    __contains__ = set.add  # type: ignore[assignment]


class Met(dict[str, int]):
    """Switches that keep each site that has asked, in `sites`."""

    sites: set[object]

    def __contains__(self, site: object) -> bool:
        self.sites.add(site)
        return super().__contains__(site)


def use(switches: dict[str, int] | Reached) -> None:
    vars(builtins)[ON] = switches


def function_at(site: str) -> str:
    return site.rpartition("#")[0]


class Switcher:
    """Rewrites `node`, and lists its `edits`. `lines` are those of its file."""

    def __init__(self, function: Function, node: Definition, lines: Sequence[str]) -> None:
        self.edits: list[Edit] = []
        self._function, self._lines = function, lines
        self._sites = itertools.count()
        self._scopes = [it for it in ast.walk(node) if isinstance(it, Definition)]
        self._said: Counter[str] = Counter()
        bound = Counter(_bound_in(node))
        self._rebound = {name for name, times in bound.items() if times > 1}
        # The interceptor changes these, since they are set only once.
        for name, default in defaults_of(node).items():
            if isinstance(default, ast.Constant):
                for change in edits.of_expression(default):
                    edit = self._edit(change, name, f"omitted {name}")
                    self.edits.append(replace(edit, constants=(*constants_in([change.new]),)))
        node.body = self._block(node.body)

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [self._statement(statement) for statement in statements]

    def _statement(self, node: Any) -> Any:
        if isinstance(node, ast.If | ast.While):
            changes = edits.of_condition(node.test, loops=isinstance(node, ast.While))
            # One run is on one system, where such a condition has only one answer.
            if not _OF_THE_SYSTEM.search(ast.unparse(node.test)):
                node.test = self._switched(node.test, changes)
        elif field := _HEADS.get(type(node)):
            head = getattr(node, field)
            setattr(node, field, self._switched(head, edits.of_expression(head)))
        elif not hasattr(node, "body"):
            return self._switched(node, edits.of_statement(node, self._rebound))
        for field in ("body", "handlers", "cases", "orelse", "finalbody"):
            if hasattr(node, field):
                setattr(node, field, self._block(getattr(node, field)))
        return node

    def _switched(self, node: Any, found: Iterator[edits.Change]) -> Any:
        if not (changes := list(itertools.islice(found, _MOST_A_SITE))):
            return node
        site, text = f"{self._function.name}#{next(self._sites)}", ast.unparse(node)
        place = {name: getattr(node, name) for name in node._attributes}
        key, table = ast.Constant(site, **place), ast.Name(ON, ast.Load(), **place)

        def choice(test: ast.expr, then: Any, otherwise: Any) -> Any:
            if isinstance(node, ast.stmt):
                return ast.If(test, [then], [otherwise], **place)
            return ast.IfExp(test, then, otherwise, **place)

        chosen = ast.Subscript(table, key, ast.Load(), **place)
        edited, constants = changes[0].whole, tuple(constants_in(list(ast.walk(node))))
        for number, change in enumerate(changes):
            self.edits.append(
                replace(self._edit(change, text, site), number=number, constants=constants)
            )
            if number:
                is_it = ast.Compare(chosen, [ast.Eq()], [ast.Constant(number, **place)], **place)
                edited = choice(is_it, change.whole, edited)
        return choice(ast.Compare(key, [ast.In()], [table], **place), edited, node)

    def _edit(self, change: edits.Change, around: str, site: str) -> Edit:
        old, instead = change.old, ast.unparse(change.new)
        is_plain = isinstance(change.new, _ATOMS | ast.Constant) and instead[0] != "-"
        same_shape = type(change.new) is type(old) and not isinstance(old, ast.BinOp | ast.BoolOp)
        if not (is_plain or same_shape or (change.whole is change.new and "\n" not in instead)):
            instead = f"({instead})"
        # From the text alone, so that an id outlives changes to other lines.
        self._said[said := f"{around}\n{instead}"] += 1
        mark = zlib.crc32(f"{said}\n{self._said[said]}".encode(errors="replace")) >> 8
        slug = f"{change.mutation_class.name.lower().removesuffix('_statement')}_{mark:06x}"
        start = old.lineno, self._column(old.lineno, old.col_offset)
        end = old.end_lineno, self._column(old.end_lineno, old.end_col_offset)
        scopes = (it.lineno for it in self._scopes if it.lineno <= start[0] <= (it.end_lineno or 0))
        span, scope = (*start, *end), max(scopes, default=0)
        return Edit(slug, change.mutation_class, change.line, span, instead, site, scope=scope)

    def _column(self, line: int, offset: int) -> int:
        return len(self._lines[line - 1].encode()[:offset].decode())


def _bound_in(node: Definition) -> Iterator[str]:
    for inner in ast.walk(node):
        if isinstance(inner, ast.arg):
            yield inner.arg
        elif isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
            yield inner.id
        elif isinstance(inner, ast.Global | ast.Nonlocal):
            yield from inner.names
