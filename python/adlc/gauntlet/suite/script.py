"""Write recipes, and a call that takes them, as source."""

import builtins
import itertools
import keyword
import math
import re
from collections.abc import Iterable
from typing import Any

from adlc.gauntlet.suite.recipes import Input, Made, Named, Source, public_name
from adlc.gauntlet.suite.targets import Function

MODULES = "asyncio contextlib io itertools math os pathlib pytest tempfile zlib".split()
_RESERVED = {*vars(builtins), *MODULES, "result", "tmp_path", "capsys", "datetime", "all_items"}
_BINARY = dict(
    pair.split(":")
    for pair in """eq:== ne:!= lt:< le:<= gt:> ge:>= add:+ sub:- mul:* truediv:/ floordiv:// mod:%
    pow:** matmul:@ and:& or:| xor:^ lshift:<< rshift:>>""".split()
)
_BUILT_IN = "len str repr iter next bool hash int float bytes abs reversed".split()
# How people write each special method: its number of arguments, and a format.
_SPELLINGS = {
    **{name: (1, f"{{0}} {sign} {{1}}") for name, sign in _BINARY.items()},
    **{f"r{name}": (1, f"{{1}} {sign} {{0}}") for name, sign in _BINARY.items()},
    **{f"i{name}": (1, f"{{0}} {sign}= {{1}}") for name, sign in _BINARY.items()},
    **{name: (0, f"{name}({{0}})") for name in _BUILT_IN},
    "neg": (0, "-{0}"),
    "pos": (0, "+{0}"),
    "invert": (0, "~{0}"),
    "contains": (1, "{1} in {0}"),
    "getitem": (1, "{0}[{1}]"),
    "setitem": (2, "{0}[{1}] = {2}"),
    "delitem": (1, "del {0}[{1}]"),
    "format": (1, "format({0}, {1})"),
}


def lines_of_call(function: Function, given: Input) -> list[str]:
    """Imports, a variable for each argument that can change, and last the call."""
    writer = SourceWriter()
    named = dict(given.named)
    if function.form in ("function", "static"):
        callee = writer.source(public_name(function.module, function.qualname))
    elif function.short_name == "__post_init__":
        callee = writer.source(named.pop(function.positional[0]))
    else:
        receiver = named.pop(function.positional[0])
        label = receiver.maker.qualname if isinstance(receiver, Made) else "instance"
        callee = writer.argument(label, receiver)
        if function.form != "constructor":
            callee += "." + function.short_name
    arguments: list[str] = []
    for at, name in enumerate(function.positional[function.has_receiver :]):
        by_place = name not in function.optional or given.rest
        only_by_place = at + function.has_receiver < function.positional_only
        if name in named and len(arguments) == at and (by_place or only_by_place):
            arguments.append(writer.argument(name, named.pop(name)))
    arguments += map(writer.source, given.rest)
    for name, value in named.items():
        if name.isidentifier() and not keyword.iskeyword(name):
            arguments.append(f"{name}={writer.argument(name, value)}")
        else:
            arguments.append(f"**{writer.source({name: value})}")
    return writer.lines(_call(function, callee, arguments))


def assignment(name: str, recipe: Any) -> list[str]:
    writer = SourceWriter()
    return writer.lines(f"{name} = {writer.source(recipe)}")


def literal(value: Any) -> str:
    return SourceWriter().source(value)


def _call(function: Function, callee: str, arguments: list[str]) -> str:
    owner, _, name = callee.rpartition(".")
    if function.form == "property" or function.short_name == "__post_init__":
        return callee
    if function.form in ("setter", "deleter"):
        return f"{callee} = {arguments[0]}" if arguments else f"del {callee}"
    if function.form == "method" and name[:2] == "__" == name[-2:]:
        count, spelling = _SPELLINGS.get(name[2:-2], (None, ""))
        if count == len(arguments):
            return spelling.format(owner, *arguments)
        if name != "__call__":
            raise ValueError(f"nobody calls {name} by hand")
        callee = owner
    return f"{callee}({', '.join(arguments)})"


class SourceWriter:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.setup: list[str] = []
        self._taken: set[str] = set()

    def lines(self, last: str) -> list[str]:
        return [*sorted(self.imports), *self.setup, last]

    def argument(self, label: str, recipe: Any) -> str:
        text = self.source(recipe)
        if not isinstance(recipe, list | dict | set | Made) or text.isidentifier():
            return text
        self.setup.append(f"{(name := self._variable(label))} = {text}")
        return name

    def source(self, recipe: Any) -> str:
        match recipe:
            case str() | bytes():
                text = (
                    repr(recipe)
                    if isinstance(recipe, bytes) or recipe.isprintable()
                    else ascii(recipe)
                )
                quotes = text.count("'") + text.count('"')
                return text.replace("'", '"') if quotes == 2 else text
            case float() if not math.isfinite(recipe):
                return f'float("{recipe}")'
            case list():
                return f"[{self._listed(recipe)}]"
            case tuple():
                return f"({self._listed(recipe)}{',' * (len(recipe) == 1)})"
            case set():
                return f"{{{self._listed(sorted(recipe, key=repr))}}}" if recipe else "set()"
            case dict():
                pairs = (f"{self.source(k)}: {self.source(v)}" for k, v in recipe.items())
                return f"{{{', '.join(pairs)}}}"
            case Source(text=text, module=module):
                self.imports.update([f"import {module}"] if module else [])
                return text
            case Named(module=module, qualname=qualname):
                if module != "builtins":
                    self.imports.add(f"from {module} import {qualname.partition('.')[0]}")
                    self._taken.add(qualname.partition(".")[0])
                return qualname
            case Made():
                return self._made(recipe)
        return repr(recipe)

    def _listed(self, recipes: Iterable[Any]) -> str:
        return ", ".join(map(self.source, recipes))

    def _made(self, recipe: Made) -> str:
        maker = self.source(recipe.maker)
        named = (f"{name}={self.source(value)}" for name, value in recipe.kwargs)
        return f"{maker}({', '.join([*map(self.source, recipe.args), *named])})"

    def _variable(self, label: str) -> str:
        base = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", label.rpartition(".")[2]).lower().strip("_")
        names = itertools.chain([base], (f"{base}_{n}" for n in itertools.count(1)))
        name = next(
            name
            for name in names
            if name and not (name in self._taken or name in _RESERVED or keyword.iskeyword(name))
        )
        self._taken.add(name)
        return name
