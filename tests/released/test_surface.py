"""Whatever was written against the first release still runs."""

import json

import pytest

from tests.released import surface
from tests.released.project import STORED, copy_to


def released(name):
    return json.loads((STORED / f"{name}.json").read_text())


def breaks(old, new):
    """The parameters by which a call that fitted the signature `old` may not fit `new`."""
    old, new = (
        [(*p.partition("=")[0].split(), p.partition("=")[1:]) for p in s] for s in (old, new)
    )
    by_name = {name: (kind, default) for kind, name, default in new}
    for place, (kind, name, default) in enumerate(old):
        if kind.startswith("VAR_"):
            fits = kind in (other for other, _, _ in new)
        elif kind == "KEYWORD_ONLY":
            fits = name in by_name and "KEYWORD" in by_name[name][0]
        else:
            now = new[place][:2] if place < len(new) else ("", "")
            fits = now == (kind, name) or (kind == "POSITIONAL_ONLY" and "POSITIONAL_" in now[0])
        now_default = by_name.get(name, (kind, default))[1]
        if not fits or any(was and was != it for was, it in zip(default, now_default, strict=True)):
            yield name
    known = {name for _, name, _ in old}
    for kind, name, (is_optional, _) in new:
        if not (
            name in known or is_optional or kind.startswith("VAR_") or kind == "POSITIONAL_ONLY"
        ):
            yield name


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        (["POSITIONAL_OR_KEYWORD a=", "POSITIONAL_OR_KEYWORD b=1", "KEYWORD_ONLY c="], []),
        (["KEYWORD_ONLY a", "KEYWORD_ONLY b=1"], ["a"]),
        (["POSITIONAL_OR_KEYWORD a", "KEYWORD_ONLY b=2"], ["b"]),
        (["POSITIONAL_OR_KEYWORD a", "KEYWORD_ONLY b"], ["b"]),
        (["POSITIONAL_OR_KEYWORD a", "KEYWORD_ONLY c"], ["b", "c"]),
    ],
)
def test_a_signature_that_breaks_a_call_is_noticed(new, broken):
    assert list(breaks(["POSITIONAL_OR_KEYWORD a", "KEYWORD_ONLY b=1"], new)) == broken


def test_every_public_name_is_there_with_a_signature_that_fits():
    then, now = released("names"), surface.names()
    assert then.keys() - now.keys() == set()
    broken = {name: list(breaks(was, now[name] or [])) for name, was in then.items() if was}
    assert {name: parameters for name, parameters in broken.items() if parameters} == {}


def test_every_command_takes_the_options_and_arguments_that_it_took():
    def bounds(arguments):
        most = float("inf") if "..." in "".join(arguments) else len(arguments)
        return sum(not argument.startswith("[") for argument in arguments), most

    now = surface.commands()
    for name, was in released("commands").items():
        assert was["options"].items() <= now[name]["options"].items(), name
        (least, most), (old_least, old_most) = map(
            bounds, (now[name]["arguments"], was["arguments"])
        )
        assert least <= old_least <= old_most <= most, name


def test_every_settings_key_is_there():
    assert set(released("settings-keys")) <= set(surface.settings_keys())


def test_a_spec_gives_the_same_default_cases(tmp_path):
    now = surface.default_cases(copy_to(tmp_path))
    assert list(now.items()) == list(released("default-cases").items())
