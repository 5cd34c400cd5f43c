"""Small edits of one statement or expression, as a slip of the hand would make them.

The text of errors, warnings, logs and help is left alone, and so are `assert` statements,
annotations, decorators and code outside functions.
"""

import ast
import copy
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from adlc.model.gauntlet import MutationClass as Class


def _both_ways(*pairs: Sequence[Any]) -> dict[Any, Any]:
    return {one: other for left, right in pairs for one, other in ((left, right), (right, left))}


_BOUNDARIES = _both_ways((ast.Lt, ast.LtE), (ast.Gt, ast.GtE))
_REVERSALS = _both_ways((ast.Eq, ast.NotEq), (ast.In, ast.NotIn), (ast.Is, ast.IsNot))
_OPERATORS = (
    _both_ways((ast.Add, ast.Sub), (ast.Div, ast.FloorDiv), (ast.BitOr, ast.BitAnd))
    | _both_ways((ast.LShift, ast.RShift), (ast.And, ast.Or), (ast.Break, ast.Continue))
    | {ast.Mult: ast.FloorDiv, ast.Mod: ast.FloorDiv, ast.Pow: ast.Mult, ast.BitXor: ast.BitOr}
)
_OPPOSITE_NAMES = """min/max any/all floor/ceil lower/upper startswith/endswith lstrip/rstrip
    find/rfind partition/rpartition ljust/rjust"""
_OPPOSITES = _both_ways(*(pair.split("/") for pair in _OPPOSITE_NAMES.split()))
_CONVERSIONS = {"abs", "round", "sorted", "reversed", "copy", "deepcopy", "strip", "casefold"}
# `None` as an argument of these is an error that any test notices.
_STRICT = {"len", "isinstance", "issubclass", "int", "float", "abs", "iter", "next", "range", "zip"}
_MESSAGE = re.compile(
    r"(?i)(^|_)(msg|message|err|error|warning|hint|reason|help|description|epilog|usage|title"
    r"|metavar)s?(_(list|parts|text|str))?$"
)
_LOG = re.compile(
    r"(?i)(^|[._])(log|logger|logging)(\(.*\))?\.(debug|info|warn|warning|error|exception|critical"
    r"|log)$"
)
_NONE = ast.Constant(None)


@dataclass(frozen=True, slots=True)
class Change:
    """`new` in place of `old`, which makes `whole` of the node that was asked about."""

    mutation_class: Class
    old: Any
    new: Any
    whole: Any
    line: int


def of_statement(node: ast.stmt, rebound: Set[str]) -> Iterator[Change]:
    """`rebound` are the names that have a value from elsewhere too."""
    if isinstance(node, ast.Break | ast.Continue):
        yield _change(Class.OPERATOR, node, _OPERATORS[type(node)]())
    if not _is_behaviour(node):
        return
    if isinstance(node, ast.Assign | ast.AnnAssign) and not _overwrites(node, rebound):
        # With no assignment at all, the next use would fail whatever a test checks.
        if not isinstance(node.value, ast.Constant | ast.Lambda):
            yield _lifted(_change(Class.CONSTANT, node.value, _NONE), node, "value")
    else:
        yield _change(Class.DROPPED_STATEMENT, node, ast.Pass())
    if isinstance(node, ast.AugAssign):
        if other := _OPERATORS.get(type(node.op)):
            yield _change(Class.OPERATOR, node, _having(node, op=other()))
        yield _change(Class.OPERATOR, node, ast.Assign([node.target], node.value, lineno=0))
    if not isinstance(node, ast.Raise):
        yield from _below(node)


def of_condition(node: ast.expr, *, loops: bool = False) -> Iterator[Change]:
    if isinstance(node, ast.Constant) or ast.unparse(node).endswith("TYPE_CHECKING"):
        return
    reversal = _reversed(node)
    yield _change(Class.CONDITION, node, reversal)
    if not any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node)):
        for constant in (False,) if loops else (False, True):
            yield _change(Class.CONDITION, node, ast.Constant(constant))
    said = ast.dump(reversal)
    yield from (c for c in of_expression(node) if c.old is not node or ast.dump(c.new) != said)


def of_expression(node: ast.AST) -> Iterator[Change]:
    for cls, new in _replacements(node):
        yield _change(cls, node, new)
    for change in _below(node):
        if isinstance(node, ast.JoinedStr):
            # Before Python 3.12, the parts of an f-string have no true place of their own.
            change = replace(change, old=node, new=change.whole, line=node.lineno)
        yield change


def _changed_constant(value: object) -> Any:
    """Another value of its type, or None."""
    match value:
        case bool():
            return not value
        case int() | float() if value + 1 != value:
            return value + 1
        case str():
            return value + "?"
        case bytes():
            return value + b"?"
    return None


def _replacements(node: ast.AST) -> Iterator[tuple[Class, ast.AST]]:
    match node:
        case ast.Constant(value=value) if (other := _changed_constant(value)) is not None:
            yield Class.CONSTANT, ast.Constant(other)
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                for cls, table in ((Class.BOUNDARY, _BOUNDARIES), (Class.CONDITION, _REVERSALS)):
                    if other := table.get(type(op)):
                        yield cls, _having(node, ops=[*ops[:at], other(), *ops[at + 1 :]])
        case ast.BoolOp(op=op, values=values):
            yield Class.CONDITION, _having(node, op=_OPERATORS[type(op)]())
            for rest in (values[:at] + values[at + 1 :] for at in range(len(values))):
                yield Class.CONDITION, _having(node, values=rest) if rest[1:] else rest[0]
        case ast.UnaryOp(op=op, operand=operand) if not isinstance(op, ast.UAdd):
            yield Class.CONDITION if isinstance(op, ast.Not) else Class.OPERATOR, operand
        case ast.BinOp(op=op) if type(op) in _OPERATORS and not _joins_text(node):
            yield Class.OPERATOR, _having(node, op=_OPERATORS[type(op)]())
        case ast.Lambda(body=body) if not isinstance(body, ast.Constant):
            yield Class.CONSTANT, _having(node, body=ast.copy_location(ast.Constant(None), body))
        case ast.Call():
            yield from _of_call(node)


def _of_call(node: ast.Call) -> Iterator[tuple[Class, ast.AST]]:
    name, func = _last_name(node.func), node.func
    if other := _OPPOSITES.get(name):
        renamed = _having(func, **{"id" if isinstance(func, ast.Name) else "attr": other})
        yield Class.OPERATOR, _having(node, func=renamed)
    if name in _CONVERSIONS:
        if isinstance(func, ast.Attribute) and (not node.args or name == "strip"):
            yield Class.OPERATOR, func.value
        elif node.args and not isinstance(node.args[0], ast.Starred):
            yield Class.OPERATOR, node.args[0]
    for at, argument in enumerate(node.args):
        if isinstance(argument, ast.Starred):
            yield Class.ARGUMENT, _having(node, args=node.args[:at] + node.args[at + 1 :])
    for keyword in node.keywords:
        if not _MESSAGE.search(keyword.arg or ""):
            rest = [other for other in node.keywords if other is not keyword]
            yield Class.ARGUMENT, _having(node, keywords=rest)


def _below(node: ast.AST) -> Iterator[Change]:
    for name, value in ast.iter_fields(node):
        for at, child in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(child, ast.AST) and not _is_left_alone(node, name, at):
                place = at if isinstance(value, list) else None
                for change in _of_child(node, name, child):
                    yield _lifted(change, node, name, place)


def _of_child(parent: ast.AST, field: str, child: Any) -> Iterator[Change]:
    if field in ("test", "ifs"):
        yield from of_condition(child)
        return
    if isinstance(parent, ast.Compare) and type(getattr(child, "value", None)) is int:
        for step in (1, -1):
            yield _change(Class.BOUNDARY, child, ast.Constant(child.value + step))
        return
    is_argument = isinstance(parent, ast.Call) and field == "args"
    if is_argument and not isinstance(child, ast.Constant | ast.Starred | ast.GeneratorExp):
        is_self = isinstance(child, ast.Name) and child.id in ("self", "cls")
        if not is_self and _last_name(parent.func) not in _STRICT:  # type: ignore[attr-defined]
            yield _change(Class.ARGUMENT, child, _NONE)
    yield from of_expression(child)


def _is_left_alone(parent: ast.AST, field: str, at: int) -> bool:
    """A type, or the text of a message."""
    if isinstance(parent, ast.Call) and (field, at) == ("args", 0):
        return _last_name(parent.func) in ("cast", "warn", "warn_explicit", "TypeVar")
    if isinstance(parent, ast.keyword):
        return bool(_MESSAGE.search(parent.arg or ""))
    return field == "annotation"


def _is_behaviour(node: ast.stmt) -> bool:
    """Whether it does more than declare, log, or put a message together."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
            return False
        case ast.Expr(value=ast.Call(func=func, keywords=keywords)):
            to_stderr = any(ast.unparse(it.value).endswith("stderr") for it in keywords)
            adds_text = isinstance(func, ast.Attribute) and _is_message(func.value)
            return not (to_stderr or adds_text or _LOG.search(ast.unparse(func)))
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return not (_is_message(target) and _has_text(node))
        case ast.AugAssign(target=target):
            return not (_is_message(target) and _has_text(node))
    return isinstance(node, ast.Expr | ast.Assign | ast.Return | ast.Raise | ast.Delete)


def _is_message(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and bool(re.search(r"(?i)msg|message|^err(or)?$", node.id))


def _has_text(node: ast.AST) -> bool:
    return any(type(getattr(inner, "value", None)) is str for inner in ast.walk(node))


def _joins_text(node: ast.BinOp) -> bool:
    sides = (node.left, node.right)
    return any(
        isinstance(side, ast.JoinedStr) or type(getattr(side, "value", None)) is str
        for side in sides
    )


def _overwrites(node: ast.Assign | ast.AnnAssign, rebound: Set[str]) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = (n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name))
    return all(name.id in rebound for name in names if isinstance(name.ctx, ast.Store))


def _reversed(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
        case ast.Compare(ops=[op]) if type(op) in _REVERSALS:
            return ast.Compare(node.left, [_REVERSALS[type(op)]()], node.comparators)
    return ast.UnaryOp(ast.Not(), node)


def _last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _change(cls: Class, old: Any, new: ast.AST) -> Change:
    if not hasattr(new, "end_lineno") or new.end_lineno is None:
        new = ast.copy_location(copy.copy(new), old)
    return Change(cls, old, new, new, old.lineno)


def _lifted(change: Change, parent: Any, field: str, at: int | None = None) -> Change:
    value = change.whole
    if at is not None:
        value = [*(others := getattr(parent, field))[:at], value, *others[at + 1 :]]
    return replace(change, whole=_having(parent, **{field: value}))


def _having(node: Any, **fields: Any) -> Any:
    """A copy that shares all its other parts."""
    return type(node)(**vars(node) | fields)
