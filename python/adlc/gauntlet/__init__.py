"""Judge a test suite by the sabotage that it catches."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use: the pytest and server Prosecutors live below here and need no numpy.
if TYPE_CHECKING:
    from adlc.gauntlet import laws
    from adlc.gauntlet.ops.arrays import vectorised
    from adlc.gauntlet.ops.defendants import Defendant, DefendantCatalog
    from adlc.gauntlet.ops.definitions import Law, OpSpec
    from adlc.gauntlet.ops.domains import U8, U32, Bytes, Integers
    from adlc.gauntlet.ops.registry import defendant, full_catalog, op
    from adlc.gauntlet.ops.run import Finding, GauntletReport, Prosecutor, run_gauntlet
    from adlc.gauntlet.ops.verify import LawError, Violation, verify_laws
    from adlc.model.gauntlet import MutationClass

__all__ = [
    "U8",
    "U32",
    "Bytes",
    "Defendant",
    "DefendantCatalog",
    "Finding",
    "GauntletReport",
    "Integers",
    "Law",
    "LawError",
    "MutationClass",
    "OpSpec",
    "Prosecutor",
    "Violation",
    "defendant",
    "full_catalog",
    "laws",
    "op",
    "run_gauntlet",
    "vectorised",
    "verify_laws",
]

_HOMES = {
    "gauntlet.ops.arrays": "vectorised",
    "gauntlet.ops.defendants": "Defendant DefendantCatalog",
    "gauntlet.ops.domains": "U8 U32 Bytes Integers",
    "gauntlet.ops.definitions": "Law OpSpec",
    "gauntlet.ops.registry": "defendant full_catalog op",
    "gauntlet.ops.run": "Finding GauntletReport Prosecutor run_gauntlet",
    "gauntlet.ops.verify": "LawError Violation verify_laws",
    "model.gauntlet": "MutationClass",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "laws":
            return import_module("adlc.gauntlet.laws")
        home = next((home for home, names in _HOMES.items() if name in names.split()), None)
        if home is None:
            raise AttributeError(f"module 'adlc.gauntlet' has no attribute {name!r}")
        return getattr(import_module(f"adlc.{home}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
