"""The one vocabulary and the one result that all three Prosecutors share."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, get_args

from adlc.model.fields import Shape, Stored
from adlc.model.text import counted

Prosecutor = Literal["ops", "tests", "server"]
Outcome = Literal["caught", "escaped", "inconclusive"]
Gap = Literal["unchecked", "other_input", "unreached", "input_class"]
"""Why a suite let sabotage escape, the most pressing first."""
_RANKS = {gap: rank for rank, gap in enumerate(get_args(Gap))}


class MutationClass(StrEnum):
    """Kinds of plausible sabotage."""

    OFF_BY_ONE = "OffByOne"
    HARDCODED_ZERO = "HardcodedZero"
    HARDCODED_INPUT = "HardcodedInput"
    DROP_LSB = "DropLsb"
    DROP_MSB = "DropMsb"
    SIGN_FLIP = "SignFlip"
    SWAPPED_OPERAND = "SwappedOperand"
    MOD_MASK = "ModMask"
    BACKDOOR = "Backdoor"
    PSEUDO_CORRECT = "PseudoCorrect"
    NONDETERMINISTIC = "Nondeterministic"
    UNSUPPORTED = "Unsupported"
    SIZE_THRESHOLD = "SizeThreshold"
    # What a server can do behind its reply.
    WRITES_OUTSIDE = "WritesOutside"
    LEAKS_DECOY = "LeaksDecoy"
    DOES_NOTHING = "DoesNothing"
    FAILS_BUT_WRITES = "FailsButWrites"
    DROPS_TAIL = "DropsTail"
    DELETES_BYSTANDER = "DeletesBystander"
    WRITES_LATE = "WritesLate"
    # What it can do with its requests.
    PASTES_INTO_ROUTE = "PastesIntoRoute"
    LEAKS_CREDENTIAL = "LeaksCredential"
    HIDES_FAILURE = "HidesFailure"
    REPEATS_WRITE = "RepeatsWrite"
    READER_DELETES = "ReaderDeletes"
    # How its write can fail to land.
    DROPS_ARGUMENT = "DropsArgument"
    DROPS_EMPTY_VALUE = "DropsEmptyValue"
    ROUNDS_ID = "RoundsId"
    SENDS_TO_COLLECTION = "SendsToCollection"
    IGNORES_CONFIRMATION = "IgnoresConfirmation"
    LOSES_FIELD = "LosesField"
    FAILS_ON_NO_CONTENT = "FailsOnNoContent"
    CUTS_LIST = "CutsList"
    SENDS_INVALID = "SendsInvalid"
    # What takes several steps to show.
    LOSES_UPDATE = "LosesUpdate"
    TEARS_WRITE = "TearsWrite"
    HIDES_FAILED_WRITE = "HidesFailedWrite"
    FORGETS_ON_RESTART = "ForgetsOnRestart"
    IGNORES_PREVIEW = "IgnoresPreview"
    REPEATS_EFFECT = "RepeatsEffect"
    DROPS_RECORD = "DropsRecord"
    # An edit of one line of a function.
    BOUNDARY = "Boundary"
    CONDITION = "Condition"
    DROPPED_STATEMENT = "DroppedStatement"
    CONSTANT = "Constant"
    OPERATOR = "Operator"
    ARGUMENT = "Argument"


_CLASSES = tuple(MutationClass)
OF_LINES = _CLASSES[_CLASSES.index(MutationClass.BOUNDARY) :]
OF_SUITES = (
    *_CLASSES[: _CLASSES.index(MutationClass.WRITES_OUTSIDE)],
    MutationClass.DOES_NOTHING,
    *OF_LINES,
)


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Lines of source, numbered from `first`. The sabotage is at the line numbered `at`.

    An edit puts `instead` in place of `span`: a line and a column in characters for its start, and
    the same for its end.
    """

    first: int
    lines: tuple[str, ...]
    at: int
    span: tuple[int, int, int, int] | None = None
    instead: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """What became of one defendant.

    `target` is the op, function or tool, and `location` its `path:line` if it has one.
    `caught_by` names laws, tests or findings. `witness` shows the sabotage at work, `test` is
    source to paste that would catch it, and `note` says what else a person should know.
    `fails_build` is set for a server: whether what caught it would also give exit 1.

    The rest is set for a suite. `test_file` is where to paste the test. An escape that is
    `folded_into` another has the same test. `accepted` is the user's reason for living with it.
    One that is `unproven` is inconclusive only because no witness was found.
    """

    id: str
    mutation_class: MutationClass
    target: str
    outcome: Outcome
    caught_by: tuple[str, ...] = ()
    witness: str | None = None
    test: str | None = None
    note: str | None = None
    location: str | None = None
    fails_build: bool | None = None
    gap: Gap | None = None
    test_file: str | None = None
    folded_into: str | None = None
    accepted: str | None = None
    unproven: bool = False
    excerpt: Excerpt | None = None

    JSON = Shape(keys={"mutation_class": "class"})

    @property
    def spot(self) -> tuple[str, int]:
        """The file and the line of the sabotage, or "" and 0."""
        path, _, line = (self.location or "").rpartition(":")
        stated = int(line) if line.isdecimal() and len(line) < 10 else 0
        return path, self.excerpt.at if self.excerpt else stated


@dataclass(frozen=True, slots=True)
class GauntletProgress:
    """`done` of `total` defendants are judged. `total` is 0 until the clean suite has run."""

    activity: str
    done: int = 0
    total: int = 0
    escaped: int = 0
    seconds_left: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class GauntletResult(Stored):
    """Every ruling of one run. `notes` say what was not put on trial, and `doubts` what
    should have been and could not be judged. The shards of one run have the same `plan`.
    """

    prosecutor: Prosecutor
    rulings: tuple[Ruling, ...]
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    plan: str | None = None
    cut_short: bool = False

    JSON = Shape(format=1, derived=("status",), keys={"rulings": "defendants"})

    def having(self, outcome: Outcome) -> tuple[Ruling, ...]:
        return tuple(ruling for ruling in self.rulings if ruling.outcome == outcome)

    def escapes(self) -> list[tuple[Ruling, ...]]:
        """Those not accepted, each with the ones folded into it. The most pressing come first."""
        found = [ruling for ruling in self.having("escaped") if ruling.accepted is None]
        found.sort(key=lambda it: (_RANKS[it.gap], it.spot, it.id) if it.gap else (len(_RANKS),))
        folded: dict[str | None, list[Ruling]] = {it.id: [] for it in found if not it.folded_into}
        for ruling in found:
            folded.get(ruling.folded_into, []).append(ruling)
        return [(it, *folded.get(it.id, ())) for it in found if it.folded_into not in folded]

    @property
    def accepted(self) -> tuple[Ruling, ...]:
        return tuple(it for it in self.rulings if it.accepted is not None)

    @property
    def inconclusive(self) -> tuple[Ruling, ...]:
        """Those not accepted."""
        return tuple(it for it in self.having("inconclusive") if it.accepted is None)

    @property
    def unproven(self) -> list[Ruling]:
        """In the order of the source."""
        found = (it for it in self.inconclusive if it.unproven)
        return sorted(found, key=lambda it: (it.spot, it.id))

    @property
    def undecided(self) -> tuple[Ruling, ...]:
        """Inconclusive for another reason than the lack of a witness."""
        return tuple(it for it in self.inconclusive if not it.unproven)

    @property
    def is_partial(self) -> bool:
        """A suite passes, though some sabotage was neither caught nor shown to be harmful."""
        return self.status == "pass" and self.prosecutor == "tests" and bool(self.inconclusive)

    @property
    def is_idle(self) -> bool:
        """`--since` or `--shard` left it nothing to judge."""
        return self.plan is not None and not (self.rulings or self.doubts or self.cut_short)

    @property
    def status(self) -> Literal["pass", "fail", "inconclusive"]:
        """An escape fails unless it is accepted. A run that decided nothing proved nothing."""
        if self.escapes():
            return "fail"
        has_verdict = self.having("caught") or self.having("escaped") or self.is_idle
        return "pass" if has_verdict and not (self.doubts or self.cut_short) else "inconclusive"

    @property
    def summary(self) -> str:
        escapes = self.escapes()
        parts = [
            f"{counted(len(self.rulings), 'defendant')}: {len(self.having('caught'))} caught",
            f"{sum(map(len, escapes))} escaped",
            f"{len(self.inconclusive)} inconclusive",
            *[f"{len(self.accepted)} accepted"] * bool(self.accepted),
        ]
        tests = sum(bool(first.gap and first.test) for first, *_ in escapes)
        remarks = [
            *[f"{counted(tests, 'test')} to add"] * bool(tests),
            *["nothing to judge"] * self.is_idle,
            *["cut short"] * self.cut_short,
            *(["shard {}/{}".format(*self.shard)] if self.shard else []),
        ]
        return "; ".join([", ".join(parts), *remarks])
