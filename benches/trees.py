"""The trees that snapshots are measured on. A name always gives the same bytes."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

MIB = 2**20


@dataclass(frozen=True)
class Shape:
    files: int
    per_folder: int
    size: Callable[[random.Random], float]
    brief_files: int


def _skewed(mu, sigma, most):
    """Like source files: mostly small, with a long tail."""
    return lambda rng: min(rng.lognormvariate(mu, sigma), most)


_BOUND = Shape(4_500, 15, _skewed(8.7, 1.25, MIB), brief_files=600)
_MANY = Shape(100_000, 25, _skewed(7.0, 1.0, 2**16), brief_files=2_000)
SHAPES = {
    "small": replace(_BOUND, files=100, brief_files=100),
    "bound": _BOUND,
    "many": _MANY,
    "large": Shape(64, 4, lambda rng: rng.uniform(4 * MIB, 12 * MIB), brief_files=8),
    "flat": replace(_MANY, files=20_000, per_folder=20_000),
    "single": Shape(1, 1, lambda rng: 32 * MIB, brief_files=1),
    "million": replace(_MANY, files=1_000_000, brief_files=20_000),
}


def grow(parent: Path, name: str, *, brief: bool) -> Path:
    """Return the tree, writing it unless an earlier run finished doing so."""
    shape = SHAPES[name]
    count = shape.brief_files if brief else shape.files
    root = parent / f"{name}-{count}"
    if not root.exists():
        draft = root.with_suffix(".draft")
        rng = random.Random(name)
        for first in range(0, count, shape.per_folder):
            folder = draft / "group{:04}/folder{:02}".format(*divmod(first // shape.per_folder, 16))
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(first, min(first + shape.per_folder, count)):
                (folder / f"data{number:07}.bin").write_bytes(rng.randbytes(int(shape.size(rng))))
        draft.rename(root)
    return root
