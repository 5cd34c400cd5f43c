"""What the user named, and the functions that this comes to."""

import ast
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from adlc.model.errors import InputError

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Form = Literal["function", "static", "method", "property", "setter", "deleter", "constructor"]


@dataclass(frozen=True, slots=True)
class Target:
    """A module or package, and optionally one function, class or method in it."""

    module: str
    member: str = ""

    @classmethod
    def parse(cls, text: str) -> "Target":
        module, colon, member = text.partition(":")
        if module.endswith(".py") or "/" in module:
            module = _module_at(Path(module))
        member = member.lstrip(":").replace("::", ".")
        names = module.split(".") + (member.split(".") if colon else [])
        if not all(name.isidentifier() for name in names):
            raise InputError(f"{text!r} is not MODULE or MODULE:FUNCTION")
        return cls(module, member)

    def __str__(self) -> str:
        return f"{self.module}:{self.member}" if self.member else self.module

    def holds(self, module: str) -> bool:
        if module == self.module:
            return True
        below = module.removeprefix(self.module + ".")
        return below != module and not any(map(_is_test_code, below.split(".")))

    def is_tests_at(self, path: Path) -> bool:
        """Whether this is the test file `path`, or a folder of tests that holds it."""
        last = self.module.rpartition(".")[2]
        return not self.member and _is_test_code(last) and last in path.with_suffix("").parts

    def picks(self, function: "Function") -> bool:
        named = not self.member or f"{function.qualname}.".startswith(f"{self.member}.")
        return named and self.holds(function.module)


@dataclass(frozen=True, kw_only=True)
class Function:
    """What the source says of one function. `positional` and `keyword` include `self`."""

    name: str
    module: str
    qualname: str
    path: str
    line: int
    lines: range
    form: Form
    positional: tuple[str, ...]
    positional_only: int
    keyword: tuple[str, ...]
    optional: tuple[str, ...]
    constants: tuple[int | float | str | bytes, ...]
    raises: bool
    returns_tuple: bool
    is_constant: bool
    unused: frozenset[str]
    mentions: frozenset[str]

    @property
    def short_name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @property
    def has_receiver(self) -> bool:
        return self.form not in ("function", "static") and bool(self.positional)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """Those that a caller fills."""
        return self.positional[self.has_receiver :] + self.keyword

    @property
    def is_fact(self) -> bool:
        """Whether merely looking at an object may call it."""
        return (
            self.has_receiver
            and not self.parameters
            and (self.form == "property" or "__" in self.name)
        )

    @property
    def is_comparison(self) -> bool:
        return self.short_name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")

    @cached_property
    def is_private(self) -> bool:
        return any(n.startswith("_") and not n.endswith("__") for n in self.qualname.split("."))


def definitions(tree: ast.Module, module: str, path: str) -> Iterator[tuple[Function, Definition]]:
    """Every function and method with a body. A nested function is part of the one around it."""
    taken = set()
    for qualname, node in _walk(tree, ""):
        if _is_stub(node):
            continue
        form = _form(node, in_class="." in qualname)
        name = f"{module}:{qualname}" + (f".{form}" if form in ("setter", "deleter") else "")
        if name in taken:
            name += f"@{node.lineno}"
        taken.add(name)
        signature = node.args
        positional = signature.posonlyargs + signature.args
        inside = [inner for statement in _body(node) for inner in ast.walk(statement)]
        function = Function(
            name=name,
            module=module,
            qualname=qualname,
            path=path,
            line=node.lineno,
            lines=range(
                min(part.lineno for part in (node, *node.decorator_list)),
                (node.end_lineno or 0) + 1,
            ),
            form=form,
            positional=tuple(a.arg for a in positional),
            positional_only=len(signature.posonlyargs),
            keyword=tuple(a.arg for a in signature.kwonlyargs),
            optional=tuple(defaults_of(node)),
            constants=tuple(dict.fromkeys(constants_in(inside))),
            raises=any(isinstance(n, ast.Raise) and n.exc for n in inside),
            is_constant=_is_constant(_body(node)[0]),
            unused=frozenset(_unused(node, inside)),
            mentions=frozenset(getattr(n, it, "") for n in inside for it in ("id", "attr", "arg")),
            returns_tuple=any(
                isinstance(n, ast.Return) and isinstance(n.value, ast.Tuple) for n in inside
            ),
        )
        yield function, node


def defaults_of(node: Definition) -> dict[str, ast.expr]:
    signature = node.args
    parameters = signature.posonlyargs + signature.args + signature.kwonlyargs
    defaults = [*signature.defaults, *signature.kw_defaults]
    pairs = zip(parameters[len(parameters) - len(defaults) :], defaults, strict=True)
    return {parameter.arg: default for parameter, default in pairs if default}


def functions_in(module: str, path: Path) -> list[Function]:
    try:
        with tokenize.open(path) as source:
            tree = ast.parse(source.read(), str(path))
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    return [function for function, _ in definitions(tree, module, str(path))]


def _module_at(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    path = path.resolve()
    names = [] if path.name == "__init__.py" else [path.stem]
    while (path.parent / "__init__.py").exists():
        path = path.parent
        names.insert(0, path.name)
    return ".".join(names)


def _is_test_code(name: str) -> bool:
    return name in ("tests", "test", "conftest") or name[:5] == "test_" or name[-5:] == "_test"


def _walk(parent: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Definition):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _walk(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _walk(node, prefix)


def _body(node: Definition) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node, clean=False) is not None :]


def _is_stub(node: Definition) -> bool:
    """An overload, a protocol's member or an abstract method: nothing to sabotage."""
    match _body(node):
        case [] | [ast.Pass()] | [ast.Expr(value=ast.Constant())]:
            return True
        case [ast.Raise(exc=ast.expr() as error)]:
            return ast.unparse(error).startswith("NotImplementedError")
    return False


def _form(node: Definition, *, in_class: bool) -> Form:
    if not in_class:
        return "function"
    for decorator in node.decorator_list:
        last = ast.unparse(decorator).rpartition(".")[2]
        if last == "staticmethod":
            return "static"
        if last.endswith("property"):
            return "property"
        if last in ("setter", "deleter"):
            return "setter" if last == "setter" else "deleter"
    return "constructor" if node.name in ("__init__", "__post_init__") else "method"


def _is_constant(first: ast.stmt) -> bool:
    """Whether a function that starts so always ends the same way."""
    if not isinstance(first, ast.Return):
        return isinstance(first, ast.Raise)
    # By custom, a name with a capital is a constant or a class.
    return all(
        isinstance(part, ast.Return | ast.Constant | ast.Tuple | ast.Dict | ast.List | ast.Load)
        or (isinstance(part, ast.Name) and part.id.lstrip("_")[:1].isupper())
        for part in ast.walk(first)
    )


def _unused(node: Definition, inside: list[ast.AST]) -> set[str]:
    """Parameters that it never reads, or that a special method's syntax has no place for."""
    names = {n.id for n in inside if isinstance(n, ast.Name)}
    signature = node.args
    unused = {a.arg for a in signature.posonlyargs + signature.args + signature.kwonlyargs} - names
    if node.name[:2] == "__" == node.name[-2:] and node.name[2:-2] not in ("init", "new", "call"):
        pairs = zip(reversed(signature.args), reversed(signature.defaults), strict=False)
        unused |= {a.arg for a, default in pairs if not isinstance(default, ast.Constant)}
    return set() if names & {"locals", "vars"} else unused


def constants_in(nodes: list[ast.AST]) -> Iterator[int | float | str | bytes]:
    """The numbers and short texts that the function mentions: likely edges of its behaviour."""
    for node in nodes:
        match node:
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                yield -number
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                yield number
            case ast.Constant(value=str() | bytes() as text) if 0 < len(text) <= 20:
                yield text
