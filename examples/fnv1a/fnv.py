"""The 32-bit FNV-1a hash."""

OFFSET_BASIS = 0x811C9DC5
PRIME = 0x01000193


def fnv1a(data: bytes) -> int:
    state = OFFSET_BASIS
    for byte in data:
        state = ((state ^ byte) * PRIME) & 0xFFFFFFFF
    return state
