"""Chooses the ops, and joins their reports into one result."""

from collections.abc import Iterable, Sequence

from adlc.gauntlet.ops.defendants import DefendantCatalog
from adlc.gauntlet.ops.definitions import OpSpec
from adlc.gauntlet.ops.registry import Declarations, find_op, merged, require_op
from adlc.gauntlet.ops.run import Prosecutor, run_gauntlet
from adlc.gauntlet.ops.sources import is_module, is_path
from adlc.model.errors import InputError
from adlc.model.gauntlet import GauntletResult

Selection = list[tuple[OpSpec, DefendantCatalog]]


def names_a_source(words: Sequence[str]) -> bool:
    """Whether `choose` would import anything of the user's."""
    stock = Declarations.built_in().ops()
    return any((is_path(word) or is_module(word)) and not find_op(word, stock) for word in words)


def choose(words: Sequence[str]) -> Selection:
    """Each word names an op, or a module, file or folder that declares some."""
    built_in = Declarations.built_in()
    stock = built_in.ops()
    sources = [word for word in words if is_path(word) and not find_op(word, stock)]
    own = Declarations.users(sources).ops()
    rest = [word for word in words if word not in sources]
    sources += [word for word in rest if not find_op(word, own, stock) and is_module(word)]
    users = Declarations.users(sources)
    # A built-in op that a module merely imports, to use in a law, is not that module's.
    own = [spec for spec in users.ops() if not any(spec is other for other in stock)]
    catalogs = merged(users.catalogs(), own, stock)
    targets = [require_op(target, own, stock) for target in catalogs]
    if sources and not own and not targets:
        raise InputError(f"no op, catalog or defendant is declared in {', '.join(sources)}")

    stock_catalogs = merged(built_in.catalogs(), stock)
    for target in stock_catalogs:
        require_op(target, stock)
    for spec in [*own, *stock]:
        # A built-in op with other laws still faces the built-in defendants.
        if any(spec.id == other.id and spec.reference is other.reference for other in stock):
            catalogs.setdefault(spec.id, stock_catalogs.get(spec.id, DefendantCatalog(spec, [])))

    named = [require_op(word, own, stock) for word in words if word not in sources]
    chosen = {spec.id: spec for spec in named or [*own, *targets] or stock}.values()
    return [(spec, catalogs.get(spec.id, DefendantCatalog(spec, []))) for spec in chosen]


def run_selection(
    selection: Iterable[tuple[OpSpec, DefendantCatalog]], by: Prosecutor
) -> GauntletResult:
    reports = [run_gauntlet(spec, catalog, prosecutor=by) for spec, catalog in selection]
    return GauntletResult(
        prosecutor="ops",
        rulings=tuple(ruling for report in reports for ruling in report.rulings),
        doubts=tuple(problem for report in reports for problem in report.problems),
    )
