"""Finds ops and defendants. There is no list to edit: a module's top-level values are its list."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any, TypeVar

from adlc.gauntlet.ops.arrays import Function
from adlc.gauntlet.ops.defendants import Defendant, DefendantCatalog, source_of
from adlc.gauntlet.ops.definitions import OpSpec
from adlc.gauntlet.ops.sources import Source, import_source, with_submodules
from adlc.model.errors import InputError
from adlc.model.gauntlet import MutationClass

_BUILT_IN = ("adlc.gauntlet.ops.built_in_ops", "adlc.gauntlet.ops.built_in_catalogs")

_Namespace = Mapping[str, Any]
_Func = TypeVar("_Func", bound=Function)
_Value = TypeVar("_Value")


@dataclass(frozen=True, slots=True)
class _Registration:
    target: str | OpSpec
    catalog: DefendantCatalog
    namespace: _Namespace

    @property
    def is_built_in(self) -> bool:
        return str(self.namespace.get("__name__")).startswith(_BUILT_IN)


_registered: dict[tuple[str, str], _Registration] = {}
_imported: dict[str, _Namespace] = {}


def defendant(
    target_op_id: str | OpSpec,
    mutation_class: MutationClass | str,
    *,
    id: str | None = None,
    fails_laws: Iterable[str] = (),
) -> Callable[[_Func], _Func]:
    """Register the decorated function as a defendant. Its id is by default the function's name."""
    namespace = sys._getframe(1).f_globals

    def register(func: _Func) -> _Func:
        name = getattr(func, "__name__", "") if id is None else id
        catalog = DefendantCatalog(
            target_op_id, [Defendant(name, mutation_class, func, fails_laws)]
        )
        key = catalog.target_op_id, name
        earlier = _registered.get(key)
        if earlier and not _same_source(earlier.catalog.defendants[0].func, func):
            raise InputError(f"{key[0]} has two defendants with the id {name!r}")
        _registered[key] = _Registration(target_op_id, catalog, namespace)
        return func

    return register


def op(name: str) -> OpSpec:
    """The op with this id or short name: a built-in one, or else one declared beside defendants."""
    built_in, users = Declarations.built_in().ops(), Declarations.users()
    found = find_op(name, built_in)
    # An op whose whole id is `and` comes before the built-in one that is merely called so.
    if found and (found.id == name or all(spec.id != name for spec in users.declared())):
        return found
    return require_op(name, users.ops(), built_in)


def full_catalog(*sources: Source) -> list[DefendantCatalog]:
    """One catalog for each op: every built-in and registered defendant, and those in `sources`.

    A source is a module, its name, a file or a folder.
    """
    built_in, users = Declarations.built_in(), Declarations.users(sources)
    catalogs = [*built_in.catalogs(), *users.catalogs()]
    return list(merged(catalogs, users.ops(), built_in.ops()).values())


@dataclass(frozen=True, slots=True)
class Declarations:
    """What some modules declare."""

    namespaces: Sequence[_Namespace]
    registered: Sequence[_Registration]

    @classmethod
    def built_in(cls) -> "Declarations":
        modules = [module for name in _BUILT_IN for module in with_submodules(import_module(name))]
        return cls(list(map(vars, modules)), [r for r in _registered.values() if r.is_built_in])

    @classmethod
    def users(cls, sources: Iterable[Source] = ()) -> "Declarations":
        """Import `sources`, and add them to what earlier calls and `@defendant` made known."""
        for source in sources:
            _imported.update({module.__name__: vars(module) for module in import_source(source)})
        registered = [r for r in _registered.values() if not r.is_built_in]
        return cls(list(_imported.values()), registered)

    def declared(self) -> list[OpSpec]:
        beside = {id(r.namespace): r.namespace for r in self.registered}.values()
        targets = [r.target for r in self.registered if isinstance(r.target, OpSpec)]
        return [*_top_level([*self.namespaces, *beside], OpSpec), *targets]

    def ops(self) -> list[OpSpec]:
        found: dict[str, OpSpec] = {}
        for spec in self.declared():
            if not _same_op(found.setdefault(spec.id, spec), spec):
                raise InputError(f"there are two ops with the id {spec.id!r}")
        return list(found.values())

    def catalogs(self) -> list[DefendantCatalog]:
        found = [*_top_level(self.namespaces, DefendantCatalog)]
        found += [registration.catalog for registration in self.registered]
        listed = {member.id for catalog in found for member in catalog}
        for member in _top_level(self.namespaces, Defendant):
            if member.id not in listed:
                raise InputError(f"defendant {member.id} has no op: put it in a DefendantCatalog")
        return found


def find_op(name: str, *groups: Sequence[OpSpec]) -> OpSpec | None:
    """The op with this id or short name, from the first group that has one."""
    if not isinstance(name, str):
        raise InputError(f"expected the id or the name of an op, not {name!r}")
    for ops in groups:
        matches = [spec for spec in ops if spec.id == name] or [
            spec for spec in ops if f":{spec.id}".lower().endswith(f":{name}".lower())
        ]
        if len(matches) > 1:
            raise InputError(f"{name!r} could mean {' or '.join(spec.id for spec in matches)}")
        if matches:
            return matches[0]
    return None


def require_op(name: str, *groups: Sequence[OpSpec]) -> OpSpec:
    if found := find_op(name, *groups):
        return found
    ids = {spec.name: spec.id for ops in groups for spec in ops}
    close = get_close_matches(name.rpartition(":")[2], ids, n=1)
    hint = f"Did you mean {ids[close[0]]}?" if close else f"The ops are: {', '.join(ids)}"
    raise InputError(f"there is no op named {name!r}. {hint}")


def merged(
    catalogs: Iterable[DefendantCatalog], *groups: Sequence[OpSpec]
) -> dict[str, DefendantCatalog]:
    """Join the catalogs of each op, under its full id."""
    members: dict[str, list[Defendant]] = {}
    for catalog in catalogs:
        target = find_op(catalog.target_op_id, *groups)
        known = members.setdefault(target.id if target else catalog.target_op_id, [])
        earlier = {member.id: member.func for member in known}
        known += [m for m in catalog if not _same_source(earlier.get(m.id), m.func)]
    return {target: DefendantCatalog(target, known) for target, known in members.items()}


def _top_level(namespaces: Iterable[_Namespace], kind: type[_Value]) -> Iterator[_Value]:
    for namespace in namespaces:
        for value in list(namespace.values()):
            items = value if type(value) in (list, tuple) else [value]
            yield from (item for item in items if isinstance(item, kind))


def _same_source(one: Function | None, other: Function) -> bool:
    """A module that is reloaded, or imported under two names, declares everything twice."""
    if one is None or one is other:
        return one is other
    made_by_two_runs = _globals_of(one) is not _globals_of(other) or _is_top_level(one)
    return made_by_two_runs and source_of(one) is not None and source_of(one) == source_of(other)


def _globals_of(func: Function) -> object:
    return getattr(getattr(func, "func", func), "__globals__", None)


def _is_top_level(func: Function) -> bool:
    return getattr(func, "__qualname__", "").isidentifier()


def _same_op(one: OpSpec, other: OpSpec) -> bool:
    same_laws = [law.id for law in one.laws] == [law.id for law in other.laws]
    return one is other or (same_laws and _same_source(one.reference, other.reference))
