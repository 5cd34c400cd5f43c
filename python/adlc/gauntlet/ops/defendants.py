"""Sabotaged references, and catalogs of them."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from adlc.gauntlet.ops.arrays import Function
from adlc.gauntlet.ops.definitions import OpSpec, check_id, check_unique
from adlc.model.errors import InputError
from adlc.model.gauntlet import MutationClass


@dataclass(frozen=True, init=False)
class Defendant:
    """A plausibly wrong version of an op, and the ids of the laws that should expose it."""

    id: str
    mutation_class: MutationClass
    func: Function
    fails_laws: tuple[str, ...]

    def __init__(
        self,
        id: str,
        mutation_class: MutationClass | str,
        func: Function,
        fails_laws: Iterable[str] = (),
    ) -> None:
        check_id(id, "a defendant")
        if not callable(func):
            raise InputError(f"defendant {id}: func must be a function, not {func!r}")
        names = (fails_laws,) if isinstance(fails_laws, str) else tuple(fails_laws)
        for name in names:
            check_id(name, f"a law in the fails_laws of {id}")
        vars(self).update(
            id=id, mutation_class=_class_named(mutation_class, id), func=func, fails_laws=names
        )


@dataclass(frozen=True, init=False)
class DefendantCatalog:
    """The defendants of one op."""

    target_op_id: str
    defendants: tuple[Defendant, ...]

    def __init__(self, target_op_id: str | OpSpec, defendants: Iterable[Defendant]) -> None:
        target = target_op_id.id if isinstance(target_op_id, OpSpec) else target_op_id
        check_id(target, "a catalog's op")
        vars(self).update(target_op_id=target, defendants=tuple(defendants))
        for member in self.defendants:
            if not isinstance(member, Defendant):
                raise InputError(f"the catalog of {target}: {member!r} is not a Defendant")
        check_unique((member.id for member in self), f"{target} has two defendants")

    def __iter__(self) -> Iterator[Defendant]:
        return iter(self.defendants)

    def __len__(self) -> int:
        return len(self.defendants)


def source_of(func: Function) -> tuple[str, int] | None:
    """The file and line that define a function, if Python knows them."""
    code = getattr(func if inspect.isfunction(func) else inspect.unwrap(func), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else None


def _class_named(given: object, defendant_id: str) -> MutationClass:
    for member in MutationClass:
        if str(given).replace("_", "").lower() == member.value.lower():
            return member
    known = ", ".join(MutationClass)
    raise InputError(f"defendant {defendant_id}: {given!r} is not a mutation class. Use: {known}")
