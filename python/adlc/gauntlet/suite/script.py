"""Write a call, and the test around it, as source. What is tried is what is pasted."""

import builtins
import itertools
import keyword
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from adlc.gauntlet.suite.recipes import Input, Made, Named, Repeated, Source, Temporary
from adlc.gauntlet.suite.targets import Function

Stream = Literal["", "finite", "endless", "async"]
SHOWN_OF_ENDLESS = 5
_MODULES = ("asyncio", "itertools", "os", "pytest", "zlib")
_RESERVED = {*vars(builtins), *_MODULES, "result", "tmp_path", "capsys", "datetime", "drain"}
_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_DRAIN = ("async def drain(stream):", "    return [item async for item in stream]", "")


@dataclass(frozen=True, slots=True)
class CallSource:
    """`setup`, then `call`, which may change the variables in `watched`."""

    imports: frozenset[str]
    setup: tuple[str, ...]
    call: str
    watched: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Assertion:
    """What to assert of one call: that it `raises`, or that `fact` equals `expected`."""

    input: Input
    awaited: bool = False
    stream: Stream = ""
    raises: Named | None = None
    fact: str = "result"
    expected: Any = None


def step_of(function: Function, given: Input, watch: Collection[str] | None = None) -> CallSource:
    """The call, with a variable for each argument in `watch`, by default all that can change."""
    writer = _SourceWriter()
    for path, content in given.files:
        action = "mkdir()" if content is None else f"write_bytes({literal(content)})"
        writer.setup.append(f"(tmp_path / {literal(path)}).{action}")
    named = dict(given.named)
    if function.form in ("function", "static"):
        callee = writer.source(Named(function.module, function.qualname))
    elif function.short_name == "__post_init__":
        callee = writer.source(replace(named.pop(function.positional[0]), state=()))
    else:
        receiver = named.pop(function.positional[0])
        label = receiver.maker.qualname if isinstance(receiver, Made) else "instance"
        changes = function.form in ("setter", "deleter")
        callee = writer.argument(label, receiver, None if changes else watch)
        if function.form != "constructor":
            callee += "." + _attribute(function)
    arguments: list[str] = []
    for at, name in enumerate(function.positional[function.has_receiver :]):
        by_place = name not in function.optional or given.rest
        only_by_place = at + function.has_receiver < function.positional_only
        if name in named and len(arguments) == at and (by_place or only_by_place):
            arguments.append(writer.argument(name, named.pop(name), watch))
    arguments += map(writer.source, given.rest)
    for name, value in named.items():
        if name.isidentifier() and not keyword.iskeyword(name):
            arguments.append(f"{name}={writer.argument(name, value, watch)}")
        else:
            arguments.append(f"**{writer.source({name: value})}")
    call = _call(function, callee, arguments)
    return CallSource(frozenset(writer.imports), tuple(writer.setup), call, tuple(writer.watched))


def shown_call(function: Function, check: Assertion) -> CallSource:
    """The call as the test makes it: awaited, drained, and with no variable that it doesn't use."""
    step = step_of(function, check.input, re.findall(r"\w+", check.fact))
    call = f"asyncio.run({step.call})" if check.awaited else step.call
    forms = {
        "": call,
        "finite": f"list({call})",
        "endless": f"list(itertools.islice({call}, {SHOWN_OF_ENDLESS}))",
        "async": f"asyncio.run(drain({call}))",
    }
    return replace(step, call=forms[check.stream])


def source_of_test(name: str, function: Function, checks: Sequence[Assertion]) -> str:
    """A test with its imports inside, so that it can be pasted into any file."""
    writer = _SourceWriter()
    body = [*_DRAIN] if any(check.stream == "async" for check in checks) else []
    for check in checks:
        step = shown_call(function, check)
        writer.imports |= step.imports
        body += [line for line in step.setup if not (line.endswith(".mkdir()") and line in body)]
        if check.raises:
            body += [f"with pytest.raises({writer.source(check.raises)}):", f"    {step.call}"]
        elif check.fact == "result":
            operand = f"({step.call})" if function.is_comparison else step.call
            body.append(f"assert {operand} {_comparison(check.expected)}")
        else:
            body.append(f"result = {step.call}" if _uses(check.fact, "result") else step.call)
            body.append(f"assert {check.fact} {_comparison(check.expected)}")
    text = "\n".join(body)
    writer.imports.update(f"import {m}" for m in _MODULES if _uses(text, m + r"(?=\.)"))
    fixtures = ", ".join(fixture for fixture in ("tmp_path", "capsys") if _uses(text, fixture))
    lines = [*sorted(writer.imports, key=lambda line: (line[0] == "f", line)), "", *body]
    return f"def {name}({fixtures}):\n" + "".join(f"    {x}".rstrip() + "\n" for x in lines)


def literal(value: Any) -> str:
    return _SourceWriter().source(value)


def _uses(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.\"']){name}\b", text))


def _comparison(expected: Any) -> str:
    if expected is None or type(expected) is bool:
        return f"is {expected}"
    if type(expected) is float and len(repr(expected)) > 10:
        return f"== pytest.approx({literal(expected)})"
    return f"== {literal(expected)}"


def _attribute(function: Function) -> str:
    *_, owner, name = function.qualname.split(".")
    return f"_{owner.lstrip('_')}{name}" if name[:2] == "__" != name[-2:] else name


def _call(function: Function, callee: str, arguments: list[str]) -> str:
    owner, _, name = callee.rpartition(".")
    if function.form == "property" or function.short_name == "__post_init__":
        return callee
    if function.form in ("setter", "deleter"):
        return f"{function.form[:3]}attr({', '.join([owner, literal(name), *arguments])})"
    if function.form == "method" and name[:2] == "__" == name[-2:]:
        if name[2:-2] in _OPERATORS and len(arguments) == 1:
            return f"{owner} {_OPERATORS[name[2:-2]]} {arguments[0]}"
        if name[2:-2] in ("len", "str", "repr", "iter", "next", "bool", "hash"):
            return f"{name[2:-2]}({owner})"
    return f"{callee}({', '.join(arguments)})"


class _SourceWriter:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.setup: list[str] = []
        self.watched: list[str] = []
        self._taken: set[str] = set()

    def argument(self, label: str, recipe: Any, watch: Collection[str] | None) -> str:
        text = self.source(recipe)
        if not isinstance(recipe, list | dict | set | Made):
            return text
        if not text.isidentifier():
            name = self._variable(label)
            if watch is not None and name not in watch:
                return text
            self.setup.append(f"{name} = {text}")
            text = name
        self.watched.append(text)
        return text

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
            case Repeated(unit=unit, times=times, tail=tail):
                return f"{self.source(unit)} * {times}" + (
                    f" + {self.source(tail)}" if tail else ""
                )
            case Temporary(relative=relative, as_text=as_text):
                text = f"tmp_path / {self.source(relative)}" if relative else "tmp_path"
                return f"str({text})" if as_text else text
            case Made():
                return self._made(recipe)
        return repr(recipe)

    def _listed(self, recipes: Iterable[Any]) -> str:
        return ", ".join(map(self.source, recipes))

    def _made(self, recipe: Made) -> str:
        maker = self.source(recipe.maker)
        named = (f"{name}={self.source(value)}" for name, value in recipe.kwargs)
        text = f"{maker}({', '.join([*map(self.source, recipe.args), *named])})"
        text = f"{maker}.__new__({maker})" if recipe.blank else text
        if not recipe.state:
            return text
        state = [(attribute, self.source(value)) for attribute, value in recipe.state]
        name = self._variable(maker)
        self.setup += [f"{name} = {text}", *(f"{name}.{a} = {value}" for a, value in state)]
        return name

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
