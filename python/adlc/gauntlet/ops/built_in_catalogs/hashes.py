"""Sabotage of FNV-1a."""

from adlc.gauntlet.ops.built_in_ops import hashes as ops
from adlc.gauntlet.ops.built_in_ops.hashes import BASIS, PRIME, fnv1a
from adlc.gauntlet.ops.words import MAX, catalog
from adlc.model.gauntlet import MutationClass as Class


def _multiplies_first(data: bytes) -> int:
    state = BASIS
    for byte in data:
        state = state * PRIME & MAX ^ byte
    return state


FNV1A = catalog(
    ops.FNV1A,
    ("first_kilobyte", Class.SIZE_THRESHOLD, lambda data: fnv1a(data[:1024]), "append"),
    ("fnv1", Class.SWAPPED_OPERAND, _multiplies_first, "append"),
    ("zero_basis", Class.HARDCODED_ZERO, lambda data: fnv1a(data, 0), "empty"),
    ("seven_bits", Class.DROP_MSB, lambda data: fnv1a(bytes(b & 127 for b in data)), "append"),
    ("stops_at_nul", Class.PSEUDO_CORRECT, lambda data: fnv1a(data.split(b"\0")[0]), "append"),
    plain=True,
)
