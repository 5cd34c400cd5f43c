"""What there is to draw on for any tool: the files at hand, and the types that have worked."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from adlc.arena.samples import has_sample
from adlc.guess.seeds.examples import shared_examples
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.seeds.seed import Seed
from adlc.guess.tool import ToolProfile
from adlc.lab.lab import Lab
from adlc.lab.samples import samples_for
from adlc.model.layout import in_arena, in_workspace


def knowledge_of(lab: Lab, tools: Iterable[ToolProfile]) -> Knowledge:
    items = lab.start_image.items
    inside = {name: items[path].kind for path in items if (name := in_workspace(path))}
    visible = sorted(
        (path for path in inside if not any(part.startswith(".") for part in path.split("/"))),
        key=lambda path: (path.count("/"), path),
    )
    return Knowledge(
        files=tuple(path for path in visible if inside[path] == "file"),
        folders=tuple(path for path in visible if inside[path] == "dir"),
        takes_relative_paths=lab.target.takes_relative_paths,
        is_sealed_off=not lab.target.reaches_outside,
        examples=shared_examples(tools),
        databases=lab.target.learned.databases,
    )


def with_types_of(seed: Seed, known: Knowledge) -> Knowledge:
    """A type that some tools needed a sample of is likely for the others."""
    samples = samples_for(seed.case, {*map(in_arena, known.files)})
    types = (posixpath.splitext(sample.path)[1] for sample in samples)
    return replace(known, types=(*known.types, *filter(has_sample, types))[:6])
