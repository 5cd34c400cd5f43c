"""A program: a few statements that can be run to look for a witness, and then pasted as a test."""

import ast
import re
import textwrap
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import CodeType
from typing import Literal

FILE_NAME = "<witness>"
TEST_NAME, CLASS_NAME = "test_adlc_witness", "TestAdlcWitness"
"""They stand in a test until it has its own."""
DIRECT = "direct"
"""The mark of a step that itself calls the function on trial."""
_PATCH = re.compile(r"\b(monkey)?patch(er)?[.(]|environ|chdir|\.set[uU]p|^\w+(\.\w+)+ = ")
Role = Literal["plain", "with", "async with", "finally"]


@dataclass(frozen=True)
class Step:
    """One statement. A "with" has no body: it lasts to the end, and only then a "finally" runs."""

    source: str
    role: Role = "plain"

    @cached_property
    def node(self) -> ast.stmt:
        return ast.parse(self.source).body[0]

    @cached_property
    def is_expression(self) -> bool:
        return isinstance(self.node, ast.Expr)

    @cached_property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def is_patch(self) -> bool:
        """It may be what keeps the code from real data, so it is never changed or left out."""
        return bool(_PATCH.search(self.source))

    @cached_property
    def code(self) -> CodeType:
        # The program's variables are globals here, and locals in the test.
        source = re.sub(r"(?m)^( +)nonlocal ", r"\1global ", self.source)
        mode = "eval" if self.is_expression else "exec"
        code: CodeType = compile(source, FILE_NAME, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
        return code

    @cached_property
    def parts(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def reads(self) -> list[str]:
        outer = [name for n in self.parts if type(n) is ast.Nonlocal for name in n.names]
        names = (n for n in self.parts if type(n) is ast.Name and type(n.ctx) is not ast.Store)
        return [*outer, *(n.id for n in names)]

    @cached_property
    def binds(self) -> list[str]:
        match self.node:
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                return [it.asname or it.name.partition(".")[0] for it in names]
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                return [name]
            case ast.ClassDef(name=name):
                return [name]
        return [n.id for n in self.parts if type(n) is ast.Name and type(n.ctx) is ast.Store]

    @cached_property
    def calls(self) -> bool:
        return has_call(self.node)

    @cached_property
    def callees(self) -> dict[str, ast.Call]:
        """Those that are plain names, in a step of one line."""
        calls = (n for n in self.parts if isinstance(n, ast.Call) and "\n" not in self.source)
        text = self.source.encode()
        named = {
            text[n.func.col_offset : n.func.end_col_offset].decode(errors="replace"): n
            for n in calls
        }
        return {name: call for name, call in named.items() if re.fullmatch(r"[\w.]+", name)}

    @cached_property
    def private_names(self) -> frozenset[str]:
        if "_" not in self.source:
            return frozenset()
        if self.is_import:
            return frozenset(filter(is_private, re.findall(r"\w+", self.source)))
        names = {*self.reads, *(n.attr for n in self.parts if isinstance(n, ast.Attribute))}
        names |= {n.arg for n in self.parts if isinstance(n, ast.keyword) and n.arg}
        return frozenset(filter(is_private, names))


@dataclass(frozen=True, slots=True)
class Setting:
    """What a program takes from a test: its file's names, its decorators and its parameters.

    `marks` are decorators that only pytest reads. `lent` are the fixtures of the test's class, each
    as `Class.name`.
    """

    file: str
    decorators: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    lent: tuple[str, ...] = ()
    is_async: bool = False
    is_unittest: bool = False

    @property
    def needs_a_test(self) -> bool:
        return bool(self.decorators or self.parameters or self.lent)

    def around(self, body: str, parameters: Iterable[str]) -> str:
        """The source of a test with that body, in the style of the one that this is from."""
        is_method = self.is_unittest or bool(self.lent)
        source = "".join(f"@{it}\n" for it in (*self.marks, *self.decorators))
        source += "async " * self.is_async + f"def {TEST_NAME}("
        source += ", ".join([*["self"] * is_method, *parameters]) + f"):\n{indented(body)}"
        if self.is_unittest:
            base = "IsolatedAsyncioTestCase" if self.is_async else "TestCase"
            return f"import unittest\n\n\nclass {CLASS_NAME}(unittest.{base}):\n{indented(source)}"
        lent = "".join(f"{it.partition('.')[2]} = {it}\n" for it in self.lent)
        return f"class {CLASS_NAME}:\n{indented(lent)}\n{indented(source)}" if lent else source


@dataclass(frozen=True, slots=True)
class Program:
    """It `is_own` if the tests make these very calls. `aim` is the trigger that it was made for.

    One that `is_faithful` is a test's own but for its numbers, and so may start what the test does.
    `habits` are the commands that its test starts, and the paths that its test looks for.
    """

    steps: tuple[Step, ...]
    setting: Setting
    is_own: bool = True
    is_faithful: bool = False
    aim: str = field(default="", compare=False)
    habits: Set[str | tuple[str, ...]] = field(default=frozenset(), compare=False)

    def split(self) -> tuple[list[Step], list[Step]]:
        """The steps, and apart from them those that tidy up."""
        last = [each for each in self.steps if each.role == "finally"]
        return [each for each in self.steps if each.role != "finally"], last

    def varied(self, steps: Iterable[Step], *, is_faithful: bool = False) -> "Program":
        """Of its test's habits it keeps the commands, and the reading of their configuration."""
        is_faithful = is_faithful and self.is_faithful
        habits = {it for it in self.habits if is_faithful and (type(it) is tuple or "config" in it)}
        return Program(tuple(steps), self.setting, False, is_faithful, habits=habits)


@cache
def step(source: str, role: Role = "plain") -> Step:
    """The same one each time, so that it is parsed and compiled once."""
    return Step(source, role)


def indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def has_call(node: ast.AST) -> bool:
    """Whether it may run the project's code, by the look of it."""
    running = ast.Call | ast.Subscript | ast.Attribute | ast.Await
    return any(isinstance(n, running) for n in ast.walk(node))


def is_private(name: str) -> bool:
    is_hidden = name[0] == "_" and name != "_" and not name.endswith("__")
    return is_hidden or name in ("__new__", "__dict__")
