"""Load the target modules with an interceptor inside each function's own decorators.

The interceptor is there before anything can refer to the function, so `from m import f`, tables of
functions, caches and calls at import time all go through it. No file changes.
"""

import ast
import builtins
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.machinery import SOURCE_SUFFIXES, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType

from adlc.gauntlet.suite import switches
from adlc.gauntlet.suite.interceptor import Interceptor
from adlc.gauntlet.suite.targets import Function, Target, definitions, functions_in
from adlc.gauntlet.suite.values import own_packages
from adlc.model.errors import InputError


class Importer:
    """Once made, it compiles the targets, under any name that imports them.

    `root` holds the project's copy. `made` is told of each new interceptor.
    """

    def __init__(
        self, targets: Sequence[Target], root: str, made: Callable[[Interceptor], object]
    ) -> None:
        self.interceptors: dict[str, Interceptor] = {}
        self.edits: dict[str, list[switches.Edit]] = {}
        self.lines: dict[str, list[str]] = {}
        self._targets, self._root, self._made = targets, root, made
        self._codes: dict[tuple[str, bytes], CodeType] = {}
        self._known = {path.resolve(): name for t in targets for name, path in _sources(t)}
        self._file_names = {path.name for path in self._known}
        own_packages.update(target.module.partition(".")[0] for target in targets)
        plain = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            return self.code(loader.path, fullname) or plain(loader, fullname)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
        vars(builtins)["__adlc_interceptors__"] = self.interceptors
        # What this process loaded for its own use has no interceptors. It keeps its copy.
        _unload(n for n in sys.modules if self._holds(n) and not n.startswith(__package__))
        self._own = set(sys.modules)

    def code(self, path: str, module: str) -> CodeType | None:
        """Of a target or another file of the project, kept for every later import."""
        if os.path.basename(path) in self._file_names:
            module = self._known.get(Path(path).resolve(), module)
        if not (is_target := self._holds(module)) and not path.startswith(self._root):
            return None
        with open(path, "rb") as file:
            key = path, file.read()
        if key not in self._codes:
            source = self._instrumented(*key, module) if is_target else key[1]
            self._codes[key] = compile(source, path, "exec", dont_inherit=True)
        return self._codes[key]

    def forget(self) -> dict[str, ModuleType]:
        """Take the project's modules out of `sys.modules`, so that an import runs them again."""
        return _unload(
            name
            for name in sys.modules.keys() - self._own
            if name.partition(".")[0] in own_packages or _file_of(name).startswith(self._root)
        )

    def remember(self, modules: dict[str, ModuleType]) -> None:
        """The reverse of `forget`."""
        sys.modules.update(modules)
        for name, module in modules.items():
            parent, _, child = name.rpartition(".")
            if parent in sys.modules and parent not in modules:
                setattr(sys.modules[parent], child, module)

    def loaded(self) -> list[ModuleType]:
        return [sys.modules[name] for name in sys.modules.keys() - self._own if self._holds(name)]

    def _holds(self, module: str) -> bool:
        return any(target.holds(module) for target in self._targets)

    def _instrumented(self, path: str, content: bytes, module: str) -> ast.Module:
        text = decode_source(content)
        tree, self.lines[path] = ast.parse(text, path), text.split("\n")
        for function, node in list(definitions(tree, module, path)):
            if any(target.picks(function) for target in self._targets):
                wrap = ast.parse(f"__adlc_interceptors__[{function.name!r}].wrap", mode="eval").body
                for part in ast.walk(wrap):
                    ast.copy_location(part, node)
                node.decorator_list.append(wrap)
                self.edits[function.name] = switches.Switcher(
                    function, node, self.lines[path]
                ).edits
                if function.name not in self.interceptors:
                    self.interceptors[function.name] = Interceptor(function)
                    self._made(self.interceptors[function.name])
        return tree


def _file_of(name: str) -> str:
    # Not by `getattr`, which would wake a lazy module.
    is_module = issubclass(type(module := sys.modules[name]), ModuleType)
    names = object.__getattribute__(module, "__dict__") if is_module else {}
    return str(names.get("__file__")) if type(names.get("__loader__")) is SourceFileLoader else ""


def _unload(names: Iterable[str]) -> dict[str, ModuleType]:
    gone = {name: sys.modules.pop(name) for name in [*names] if _file_of(name)}
    for name, module in gone.items():
        parent, _, child = name.rpartition(".")
        if getattr(sys.modules.get(parent), child, None) is module:
            delattr(sys.modules[parent], child)
    return gone


def functions_of(target: Target, loaded: Sequence[Function]) -> list[Function]:
    """Every function that `target` names, whether the tests import it or not."""
    found = [function for function in loaded if target.picks(function)]
    sources = list(_sources(target))
    if not sources and not found:
        parent, _, last = target.module.rpartition(".")
        meant = Target(parent, last)
        beside = (path for name, path in _sources(meant) if name == parent)
        if parent and any(meant.picks(f) for path in beside for f in functions_in(parent, path)):
            raise InputError(f"{target.module} is no module; did you mean {meant}?")
        raise InputError(
            f"cannot find the Python source of a module named {target.module!r}; "
            "run adlc in the folder and the environment where you run pytest"
        )
    everything = [function for name, path in sources for function in functions_in(name, path)]
    found = list({f.name: f for f in [*filter(target.picks, everything), *found]}.values())
    if found:
        return found
    if not target.member:
        raise InputError(f"{target.module} defines no function")
    names = ", ".join(list(dict.fromkeys(f.qualname for f in everything))[:12]) or "none"
    raise InputError(f"{target.module} does not define {target.member!r}; it defines: {names}")


def _sources(target: Target) -> Iterator[tuple[str, Path]]:
    """Each module of the target, found without importing anything."""
    places: list[str] | None = None
    origin = None
    names = target.module.split(".")
    for depth in range(1, len(names) + 1):
        origin, places = _locate(names[:depth], places)
    if origin and origin.endswith(tuple(SOURCE_SUFFIXES)):
        yield target.module, Path(origin)
    for place in places or ():
        for path in sorted(Path(place).rglob("*.py")):
            below = path.relative_to(place).with_suffix("").parts
            below = below[:-1] if below[-1] == "__init__" else below
            name = ".".join([target.module, *below])
            if below and all(part.isidentifier() for part in below) and target.holds(name):
                yield name, path


def _locate(names: list[str], places: list[str] | None) -> tuple[str | None, list[str]]:
    if places is None:
        for finder in sys.meta_path:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(names[0], None)):
                return spec.origin, list(spec.submodule_search_locations or ())
        return None, []
    for place in places:
        path = os.path.join(place, names[-1])
        if os.path.isfile(init := os.path.join(path, "__init__.py")):
            return init, [path]
        if os.path.isfile(path + ".py"):
            return path + ".py", []
    return None, [path for p in places if os.path.isdir(path := os.path.join(p, names[-1]))]
