"""Runs a Prosecutor against one catalog."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NoReturn, Protocol

from adlc.gauntlet.ops.arrays import Function
from adlc.gauntlet.ops.defendants import Defendant, DefendantCatalog, source_of
from adlc.gauntlet.ops.definitions import Law, OpSpec, check_implementation
from adlc.gauntlet.ops.recorder import show, show_error
from adlc.gauntlet.ops.verify import LawError, Violation, verify_laws
from adlc.model.errors import InputError
from adlc.model.gauntlet import Ruling

# A typo, or a write that confinement refused (EPERM, EACCES, EXDEV, EROFS).
_CANNOT_RUN = re.compile(
    r"\) raised ((NameError|ImportError|ModuleNotFoundError): "
    r"|(PermissionError|OSError): \[Errno (1|13|18|30)\])"
)


class Prosecutor(Protocol):
    """A test suite for an op. It returns what `func` violates: `Violation`s, or just their ids."""

    def __call__(self, op: OpSpec, func: Function, /) -> Iterable[Violation | str]: ...


@dataclass(frozen=True, slots=True)
class Finding:
    """Where a run differed from what the catalog foretold. Only an escape fails the gauntlet.

    Its `kind` is `escaped`, `over_catch` (it broke a law that `fails_laws` does not list) or
    `under_catch` (it kept one that is listed).
    """

    kind: Literal["escaped", "over_catch", "under_catch"]
    defendant_id: str
    law_id: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class GauntletReport:
    """One op's result. `problems` say what could not be judged; with any, it is no pass."""

    op_id: str
    rulings: tuple[Ruling, ...]
    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def is_pass(self) -> bool:
        return not self.problems and {ruling.outcome for ruling in self.rulings} == {"caught"}

    def __bool__(self) -> NoReturn:
        raise TypeError("a report is neither true nor false: ask for report.is_pass")


def run_gauntlet(
    op: OpSpec, catalog: DefendantCatalog, *, prosecutor: Prosecutor = verify_laws
) -> GauntletReport:
    """Check that `prosecutor` accepts the reference of `op` and rejects every defendant."""
    if not isinstance(op, OpSpec) or not isinstance(catalog, DefendantCatalog):
        given = f"{type(op).__name__} and {type(catalog).__name__}"
        raise InputError(f"run_gauntlet takes an OpSpec and a DefendantCatalog, not {given}")
    if catalog.target_op_id not in (op.id, op.name):
        raise InputError(f"the catalog is for {catalog.target_op_id}, not for {op.id}")
    for member in catalog:
        check_implementation(op, member.func, f"defendant {member.id}")
    by_laws = (prosecutor.func if isinstance(prosecutor, partial) else prosecutor) is verify_laws
    verify = prosecutor if by_laws else verify_laws
    if by_laws and not op.laws:
        prosecutor = _lawless

    if obstacle := _obstacle(op, catalog, prosecutor):
        note = "not tried, since the reference did not pass"
        untried = tuple(
            _ruling(op, member, outcome="inconclusive", note=note) for member in catalog
        )
        return GauntletReport(op_id=op.id, rulings=untried, problems=(f"{op.id}: {obstacle}",))

    rulings, findings, problems, unknown = [], [], [], []
    for member in catalog:
        violations, problem = _prosecute(prosecutor, op, member.func)
        if violations and all(_CANNOT_RUN.search(violation.reason) for violation in violations):
            # Any law at all rejects code that cannot run, so the catch would prove nothing.
            violations, problem = [], f"it cannot run: {violations[0].reason}"
        broken = tuple(dict.fromkeys(violation.law_id for violation in violations))
        listed = list(dict.fromkeys(map(op.law_id, member.fails_laws)))
        absent = [i for i in listed if by_laws and all(law.id != i for law in op.laws)]
        unknown += [f"defendant {member.id} lists {law_id!r}" for law_id in absent]
        notes = [f"{law_id} is not a law of this op" for law_id in absent]
        details: dict[str, Any] = {"outcome": "inconclusive"}
        if violations:
            details = {"outcome": "caught", "caught_by": broken, "witness": str(violations[0])}
        if problem:
            problems.append(f"{op.id}, defendant {member.id}: {problem}")
            notes.append(problem)
        elif violations:
            over = [law_id for law_id in broken if law_id not in listed]
            under = [law_id for law_id in listed if law_id not in (*broken, *absent)]
            findings += [Finding("over_catch", member.id, law_id) for law_id in over]
            findings += [Finding("under_catch", member.id, law_id) for law_id in under]
            notes += [f"over-catch: {law_id} failed but is not in fails_laws" for law_id in over]
            notes += [f"under-catch: {law_id} is in fails_laws but held" for law_id in under]
        else:
            findings.append(Finding("escaped", member.id))
            findings += [Finding("under_catch", member.id, i) for i in listed if i not in absent]
            details = {"outcome": "escaped", "witness": _witness(op, member.func, verify)}
            if details["witness"] is None:
                notes.append("no input was found on which it differs from the reference")
        rulings.append(_ruling(op, member, note="; ".join(notes) or None, **details))

    # Taking a law away leaves its id in the catalog. An escape is then the news, not the stale id.
    if unknown and all(finding.kind != "escaped" for finding in findings):
        known = ", ".join(law.id for law in op.laws)
        raise InputError(f"{unknown[0]} in fails_laws, but the laws of {op.id} are: {known}")
    return GauntletReport(
        op_id=op.id, rulings=tuple(rulings), findings=tuple(findings), problems=tuple(problems)
    )


def _lawless(op: OpSpec, func: Function) -> list[Violation]:
    """With no laws to break, every defendant escapes."""
    return []


def _obstacle(op: OpSpec, catalog: DefendantCatalog, prosecutor: Prosecutor) -> str | None:
    violations, problem = _prosecute(prosecutor, op, op.reference)
    if violations:
        return f"the reference is rejected: {'; '.join(map(str, violations))}"
    return problem or (None if catalog else "it has no defendants, so nothing was proved")


def _prosecute(
    prosecutor: Prosecutor, op: OpSpec, func: Function
) -> tuple[list[Violation], str | None]:
    try:
        answers = prosecutor(op, func)
    except LawError as error:
        return error.violations, str(error)
    if isinstance(answers, Iterable) and not isinstance(answers, str):
        read = [Violation(answer) if isinstance(answer, str) else answer for answer in answers]
        if all(isinstance(answer, Violation) for answer in read):
            return read, None
    raise InputError(f"a Prosecutor returns a list of Violations or law ids, not {show(answers)}")


def _witness(op: OpSpec, func: Function, verify: Prosecutor) -> str | None:
    """An input that tells an escaped defendant from the reference. It is no catch."""

    def agrees(f: Function, *values: Any) -> bool:
        try:
            wanted = op.reference(*values)
        except Exception:
            return True
        return bool(f(*values) == wanted or wanted != wanted)

    differences, _ = _prosecute(verify, replace(op, laws=(Law("agrees", op.inputs, agrees),)), func)
    if not differences:
        return None
    try:
        wanted = f"gives {show(op.reference(*differences[0].counterexample))}"
    except Exception as error:
        wanted = f"raises {show_error(error)}"
    return f"{differences[0].reason}, where the reference {wanted}"


def _ruling(op: OpSpec, member: Defendant, **details: Any) -> Ruling:
    location = None
    if source := source_of(member.func):
        location = f"{source[0].removeprefix(os.getcwd() + os.sep)}:{source[1]}"
    return Ruling(
        id=member.id,
        mutation_class=member.mutation_class,
        target=op.id,
        location=location,
        **details,
    )
