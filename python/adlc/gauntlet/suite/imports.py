"""Load the target modules with an interceptor inside each function's own decorators.

The interceptor is there before anything can refer to the function, so `from m import f`, tables of
functions, caches and calls at import time all go through it. No file changes.
"""

import ast
import builtins
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import SOURCE_SUFFIXES, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType

from adlc.gauntlet.suite.interceptor import Interceptor
from adlc.gauntlet.suite.targets import Function, Target, definitions, functions_in
from adlc.model.errors import InputError


def install(targets: Sequence[Target], interceptor_for: Callable[[Function], Interceptor]) -> None:
    """From now on, compile the targets with interceptors, under any name that imports them."""
    plain = SourceFileLoader.get_code
    interceptors: list[Interceptor] = []
    known = {path.resolve(): name for t in targets for name, path in _sources(t)}
    file_names = {path.name for path in known}

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        path, module = loader.path, fullname
        if os.path.basename(path) in file_names:
            module = known.get(Path(path).resolve(), fullname)
        if not any(target.holds(module) for target in targets):
            return plain(loader, fullname)
        tree = ast.parse(decode_source(loader.get_data(path)), path)
        for function, node in list(definitions(tree, module, path)):
            if any(target.picks(function) for target in targets):
                decorator = ast.parse(
                    f"__adlc_interceptors__[{len(interceptors)}].wrap", mode="eval"
                ).body
                for part in ast.walk(decorator):
                    ast.copy_location(part, node)
                node.decorator_list.append(decorator)
                interceptors.append(interceptor_for(function))
        return compile(tree, path, "exec", dont_inherit=True)

    vars(builtins)["__adlc_interceptors__"] = interceptors
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    for name in list(sys.modules):
        # What this process loaded for its own use has no interceptors. It keeps its copy.
        source = isinstance(getattr(sys.modules[name], "__loader__", None), SourceFileLoader)
        if source and any(t.holds(name) for t in targets) and not name.startswith(__package__):
            parent, _, child = name.rpartition(".")
            if getattr(sys.modules.get(parent), child, None) is sys.modules.pop(name):
                delattr(sys.modules[parent], child)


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
