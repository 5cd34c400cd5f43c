"""The tuples on which a law is checked."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from random import Random

import numpy as np

from adlc.gauntlet.ops.arrays import Array, column, dtype_of
from adlc.gauntlet.ops.domains import Domain

EXHAUSTIVE = 65_536
SAMPLED = 16_384
TINY = 4_096
RANDOM = 2_048

Columns = tuple[Array, ...]


@lru_cache(maxsize=32)
def tuples_of(domains: tuple[Domain, ...], seed: int) -> Columns:
    """One array for each domain, simplest rows first. Empty if there is nothing to check."""
    sizes = [domain.size for domain in domains]
    if not domains or 0 in sizes:
        return ()
    picker = np.random.default_rng(seed)
    if prod(EXHAUSTIVE + 1 if size is None else size for size in sizes) <= EXHAUSTIVE:
        pools = [column(domain.simplest(EXHAUSTIVE), dtype_of(domain)) for domain in domains]
        return _combine(pools, EXHAUSTIVE, 0, picker)

    small, edges, drawn = zip(*(_pools(d, seed, i) for i, d in enumerate(domains)), strict=True)
    stages = [_combine(small, EXHAUSTIVE, SAMPLED, picker), drawn]
    if prod(map(len, small)) > EXHAUSTIVE:
        # A sample seldom holds three neighbours, which is what transitivity turns on.
        few = round(TINY ** (1 / len(domains)))
        stages.insert(0, _combine([pool[:few] for pool in small], EXHAUSTIVE, 0, picker))
    if any(domain.bulky for domain in domains):
        stages.append(_combine(edges, max(map(len, edges)), 2 * max(map(len, edges)), picker))
    else:
        stages.append(_combine(edges, EXHAUSTIVE, SAMPLED, picker))
        if len(domains) > 1:
            # Chance alone never pairs a random word with a boundary, or with itself.
            mixed = [np.concatenate(p) for p in zip(drawn, _resized(edges), strict=True)]
            stages.append(_combine(mixed, 0, 2 * RANDOM, picker))
            stages.append(tuple(drawn[domains.index(domain)] for domain in domains))
    return tuple(np.concatenate(parts) for parts in zip(*stages, strict=True))


def _resized(pools: Sequence[Array]) -> list[Array]:
    return [np.resize(pool, RANDOM) for pool in pools]


@lru_cache(maxsize=64)
def _pools(domain: Domain, seed: int, position: int) -> tuple[Array, Array, Array]:
    random, dtype = Random(f"{seed}:{position}"), dtype_of(domain)
    drawn = [domain.draw(random) for _ in range(RANDOM)]
    small, edges = domain.simplest(256), domain.boundaries()
    return column(small, dtype), column(edges, dtype), column(drawn, dtype)


def _combine(
    pools: Sequence[Array], limit: int, sample: int, picker: np.random.Generator
) -> Columns:
    """Every combination if at most `limit`, else a sample in which every value appears."""
    sizes = [len(pool) for pool in pools]
    if prod(sizes) <= limit:
        grid = np.indices(sizes).reshape(len(sizes), -1)
        return tuple(pool[picks] for pool, picks in zip(pools, grid, strict=True))
    rows = max(sample, *sizes)
    return tuple(pool[picker.permutation(rows) % len(pool)] for pool in pools)
