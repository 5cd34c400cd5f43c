"""The 32-bit FNV-1a hash."""

from adlc.gauntlet.ops.arrays import Function
from adlc.gauntlet.ops.definitions import Law, OpSpec
from adlc.gauntlet.ops.domains import U32, Bytes
from adlc.gauntlet.ops.words import MAX

BASIS = 0x811C9DC5
PRIME = 0x01000193
_DATA = Bytes(max_size=2**14 + 1)


def fnv1a(data: bytes, state: int = BASIS) -> int:
    for byte in data:
        state = (state ^ byte) * PRIME & MAX
    return state


def _last_byte_applies_one_step(f: Function, data: bytes) -> bool:
    return not data or bool(f(data) == (f(data[:-1]) ^ data[-1]) * PRIME & MAX)


FNV1A = OpSpec(
    "spec:primitive:hash:fnv1a",
    fnv1a,
    [_DATA],
    [
        Law("law:fnv1a:empty", [[b""]], lambda f, data: f(data) == BASIS),
        Law("law:fnv1a:append", [_DATA], _last_byte_applies_one_step),
    ],
    output=U32,
)
