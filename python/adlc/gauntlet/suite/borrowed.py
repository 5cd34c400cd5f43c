"""Programs borrowed from the tests: a test's own statements, with its assertions taken out.

They build objects just as the test does, whatever that takes: a lambda, a subclass, a fake clock.
"""

import ast
import copy
import inspect
import re
import sys
import tokenize
import unittest
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import pytest

from adlc.gauntlet.suite.program import Program, Role, Setting, Step, has_call, step
from adlc.gauntlet.suite.recipes import SCALARS, Unwritable, recipe_of
from adlc.gauntlet.suite.script import assignment
from adlc.gauntlet.suite.targets import Definition

INSTANCE = "case"
OWN_FIXTURES = ("tmp_path", "capsys", "monkeypatch")
_MOST_STEPS = 80
_MADE = ast.Call | ast.Await
_CHECKING = re.compile(r"(^|\.)(assert\w*|raises|warns|deprecated_call|catch_warnings|subTest)$")
_ENDING = re.compile(r"\.(fail|skip|skipTest|xfail|simplefilter|filterwarnings)$")
_SELECTING = re.compile(
    r"parametrize|staticmethod|^unittest\.|^skip|\bmark\.(?!usefixtures|freeze)"
)
_MARK = re.compile(r"\bmark\.(asyncio|anyio|trio|filterwarnings)")
_LIFE = (
    ("setUpClass", "tearDownClass"),
    ("setup_class", "teardown_class"),
    ("setUp", "tearDown"),
    ("asyncSetUp", "asyncTearDown"),
    ("setup_method", "teardown_method"),
)


def borrowed(item: pytest.Item, scratch: str) -> Iterator[Program]:
    """None for a test that is no plain function with a source."""
    for steps in bodies_of(item):
        used = {name for each in steps for name in each.reads}
        given: list[Step] = []
        for name, value in _parameters(item).items():
            if name in used:
                with suppress(Unwritable):
                    given += map(step, assignment(name, recipe_of(value, scratch)))
        if setting := setting_of(item):
            yield Program((*given, *steps), setting)


@cache
def setting_of(item: Any) -> Setting | None:
    if not (found := _definition(item)):
        return None
    function, node = found
    nodes = [*node.decorator_list]
    with suppress(AttributeError, KeyError):
        nodes += _definitions(str(item.path))[item.cls.__name__].decorator_list
    texts = [*map(ast.unparse, nodes)]
    of_class = (
        f"pytest.mark.{it.name}" for it in item.parent.own_markers if item.cls and not it.args
    )
    names = list(inspect.signature(function).parameters)[bool(item.cls) :]
    left_out = (*_parameters(item), *OWN_FIXTURES)
    # An autouse fixture that takes one of these must run too, anew for each program.
    is_unittest = issubclass(item.cls or object, unittest.TestCase)
    hidden = not is_unittest and {*OWN_FIXTURES} & {*item.fixturenames} - {*names}
    makers = (it[-1].func for it in item._fixtureinfo.name2fixturedefs.values())
    lent = (it.__name__ for it in makers if item.cls and it.__name__ in dir(item.cls))
    return Setting(
        str(item.path),
        decorators=tuple(it for it in texts if not _SELECTING.search(it)),
        parameters=tuple(name for name in names if name not in left_out)
        or ("tmp_path",) * bool(hidden),
        marks=tuple(dict.fromkeys(filter(_MARK.search, [*texts, *of_class]))),
        lent=tuple(f"{item.cls.__name__}.{name}" for name in lent),
        is_async=isinstance(node, ast.AsyncFunctionDef),
        is_unittest=is_unittest,
    )


@cache
def is_bare(item: Any) -> bool:
    """Whether its calls need nothing around them: no patch, and no fixture that may make one."""
    has_fixtures = (own := setting_of(item)) and own.parameters
    return not has_fixtures and not any(it.is_patch for body in bodies_of(item) for it in body)


def bodies_of(item: Any) -> list[tuple[Step, ...]]:
    """A test that ends in a `with` has two: one to look inside that, and one to look after it."""
    if not (found := _definition(item)):
        return []
    bodies = [_body(*found, item.cls, item.module, True)]
    if any("with" in each.role for each in bodies[0]):
        bodies.append(_body(*found, item.cls, item.module, False))
    return bodies


def _parameters(item: Any) -> dict[str, Any]:
    """Those that come straight from `parametrize`, and through no fixture."""
    given = getattr(getattr(item, "callspec", None), "params", {})
    makers = item._fixtureinfo.name2fixturedefs
    return {n: v for n, v in given.items() if makers[n][-1].func.__module__.startswith("_pytest")}


@cache
def _definition(item: Any) -> tuple[FunctionType, Definition] | None:
    if isinstance(item, pytest.Function) and not hasattr(item.function, "hypothesis"):
        with suppress(AttributeError, KeyError, OSError, SyntaxError, ValueError):
            function = inspect.unwrap(item.function)
            code = function.__code__
            return function, _definitions(code.co_filename)[code.co_firstlineno]
    return None


@cache
def _definitions(path: str) -> dict[int | str, Any]:
    """Functions by their first line, and classes by their name."""
    with tokenize.open(path) as file:
        scopes: list[Any] = [ast.parse(file.read())]
    found: dict[int | str, Any] = {}
    for node in (node for scope in scopes for node in scope.body):
        if isinstance(node, Definition):
            found[min([node.lineno, *(it.lineno for it in node.decorator_list)])] = node
        elif isinstance(node, ast.ClassDef):
            scopes.append(found.setdefault(node.name, node))
    return found


@cache
def _body(
    function: FunctionType, node: Definition, cls: type | None, home: ModuleType, opens: bool
) -> tuple[Step, ...]:
    steps = list(_flattened(node.body, is_last=opens))
    if cls and node.args.args:
        renamer = _WithoutSelf(node.args.args[0].arg, cls)
        steps = [renamer.rewritten(each) for each in steps]
        if (making := [*_instance(cls)])[1:] or any(INSTANCE in each.reads for each in steps):
            steps = [*making, *steps]
    bound = {name for each in steps for name in each.binds}
    imports = []
    # A test that is inherited uses the names of another file.
    for name in dict.fromkeys(name for each in steps for name in each.reads if name not in bound):
        value = function.__globals__.get(name, home)
        if value is not home and value is not vars(home).get(name):
            is_module = isinstance(value, ModuleType) and sys.modules.get(name) is value
            imports.append(
                step(f"from {function.__module__} " * (not is_module) + f"import {name}")
            )
    ordered = sorted([*imports, *steps][:_MOST_STEPS], key=lambda each: each.role == "finally")
    return tuple(ordered)


def _instance(cls: type) -> Iterator[Step]:
    yield step(f"{INSTANCE} = {cls.__name__}()")
    for names in _LIFE:
        for name, role in zip(names, ("plain", "finally"), strict=True):
            if "unittest." not in getattr(getattr(cls, name, None), "__module__", "unittest."):
                yield step("await " * name.startswith("async") + f"{INSTANCE}.{name}()", role)
                if re.search("addCleanup|enterContext", inspect.getsource(getattr(cls, name))):
                    yield step(f"{INSTANCE}.doCleanups()", "finally")


def _flattened(statements: Sequence[ast.stmt], *, is_last: bool = True) -> Iterator[Step]:
    for node in statements:
        ends = is_last and node is statements[-1]
        match node:
            case ast.With(items=items, body=body) | ast.AsyncWith(items=items, body=body):
                kept = [it for it in items if not _is_check(it.context_expr)]
                if kept and not ends:
                    yield _whole(node)
                    continue
                for it in kept:
                    target = ast.unparse(it.optional_vars) if it.optional_vars else "_"
                    role: Role = "with" if isinstance(node, ast.With) else "async with"
                    yield step(f"{target} = {ast.unparse(it.context_expr)}", role)
                yield from _flattened(body, is_last=ends)
            case ast.Try(body=body, orelse=orelse, finalbody=final):
                yield from _flattened([*body, *orelse], is_last=ends)
                tidying = (it for it in final if not _is_assertion(it))
                yield from (step(_whole(it).source, "finally") for it in tidying)
            case ast.Assert() | ast.Expr():
                yield from (step(ast.unparse(ast.Expr(it))) for it in _looked_at(node))
            case ast.Return() | ast.Global() | ast.Pass() | ast.Raise():
                continue
            case _:
                yield _whole(node)


def _whole(node: ast.stmt) -> Step:
    if hasattr(node, "body"):
        node = _WithoutAssertions().visit(copy.deepcopy(node))
    return step(ast.unparse(node))


def _is_check(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(_CHECKING.search(ast.unparse(node.func)))


def _is_assertion(node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(node, ast.Assert) or (isinstance(value, ast.Call) and _is_check(value))


def _looked_at(node: ast.Assert | ast.Expr) -> list[ast.expr]:
    if isinstance(node, ast.Assert):
        return _subjects(node.test)
    if not isinstance(call := node.value, ast.Call):
        values = call.elts if isinstance(call, ast.Tuple) else [call]
        return [value for value in values if not isinstance(value, ast.Constant)]
    name, args = ast.unparse(call.func), call.args
    if not _is_assertion(node):
        return [] if _ENDING.search(name) else [call]
    if name.lower().endswith(("raises", "warns")) and args[1:]:
        return [ast.Call(args[1], args[2:], call.keywords)]
    if args[1:] and not name.endswith(("True", "False", "None", "Instance")):
        operator = ast.In() if name.endswith("In") else ast.Eq()
        return _subjects(ast.Compare(args[0], [operator], [args[1]]))
    return _subjects(args[0]) if args else []


def _subjects(node: ast.expr) -> list[ast.expr]:
    """The values that a condition is about: they say more than its truth."""
    match node:
        case ast.BoolOp(values=values):
            return [subject for value in values for subject in _subjects(value)]
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return _subjects(inner)
        case ast.Call(ast.Name("len" | "isinstance" | "bool"), [inner, *_]) | ast.Subscript(inner):
            return [inner if isinstance(inner, _MADE) else node]
        case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[right]):
            return [right if isinstance(right, _MADE) else ast.Compare(left, [ast.In()], [right])]
        case ast.Compare(left=left, comparators=others):
            made = [side for side in (left, *others) if has_call(side)]
            return _subjects(made[0]) if len(made) == 1 else [node]
    return [] if isinstance(node, ast.Constant) else [node]


class _WithoutAssertions(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assert | ast.Expr) and _is_assertion(node):
            return [*map(ast.Expr, filter(has_call, _looked_at(node)))] or ast.Pass()
        return self.generic_visit(node)


class _WithoutSelf(ast.NodeTransformer):
    """An instance of the test's class stands for `self`, and its constants are spelled out."""

    def __init__(self, receiver: str, cls: type) -> None:
        self._receiver, self._cls = receiver, cls

    def rewritten(self, original: Step) -> Step:
        if self._receiver not in original.source:
            return original
        return step(ast.unparse(self.visit(ast.parse(original.source))), original.role)

    def visit_FunctionDef(self, node: Definition | ast.Lambda) -> ast.AST:
        has_own = any(parameter.arg == self._receiver for parameter in node.args.args)
        return node if has_own else self.generic_visit(node)

    visit_Lambda = visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(INSTANCE, node.ctx) if node.id == self._receiver else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if getattr(node.value, "id", None) == self._receiver and isinstance(node.ctx, ast.Load):
            value: Any = inspect.getattr_static(self._cls, node.attr, None)
            if value is not None and type(value) in SCALARS:
                return ast.Constant(value)
        return self.generic_visit(node)
