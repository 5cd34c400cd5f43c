"""A new kind of confinement needs only its class and its place in the registry."""

import re

import pytest

from adlc.gauntlet.confined import choose_confinement
from adlc.model.errors import AdlcError, InputError
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import KINDS, Confinement, Exposure, choose, weakest
from adlc.sandbox.exposed import ExposedFolders
from tests.sandbox.launching import output
from tests.support import ROOT


class MadeUp(Confinement):
    name = "made-up"

    def obstacle(self):
        return None

    def exposure(self, roots):
        return Exposure("it is only made up")

    def weakness(self):
        return "it stops nothing"

    def wrap(self, words, env, cwd, bounds):
        return ["/usr/bin/env", "WRAPPED=yes", *words]


@pytest.fixture
def made_up(monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", "made-up")
    KINDS.append(kind := MadeUp())
    yield kind
    KINDS.remove(kind)


def test_it_is_chosen_where_no_other_works(made_up, monkeypatch):
    monkeypatch.delenv("ADLC_CONFINEMENT")
    monkeypatch.setattr("adlc.sandbox.linux.IS_LINUX", False)
    assert choose() is made_up
    monkeypatch.setenv("ADLC_CONFINEMENT", "chroot")
    with pytest.raises(InputError, match="bubblewrap, landlock, made-up or none"):
        choose()


def test_it_starts_the_server(made_up, start):
    assert output(start(["sh", "-c", "echo $WRAPPED"], choose())) == "yes"


def test_what_it_leaves_open_is_told(made_up, tmp_path):
    (tmp_path / "data").mkdir()
    command = Command.parse(["sh", "-c", "ls {project}/data"], project=tmp_path)
    assert "and it is only made up." in ExposedFolders(command, choose()).warning
    with pytest.raises(AdlcError, match="it stops nothing"):
        choose_confinement("your tests", unconfined=False)


def test_merged_shards_rank_it_by_its_place(made_up):
    assert weakest(["bubblewrap", "made-up", "landlock"]) == "made-up"
    assert weakest(["made-up", "none"]) == "none"


def test_no_other_part_knows_a_kind():
    names = "|".join(kind.name for kind in KINDS)
    knowing = re.compile(
        rf'(?<!plan\[)"({names})"|confinement(\.name)? [!=]= '
        rf"|sandbox\.confinement(\.| import .*\b({names}|none)\b)"
    )
    files = (it for it in (ROOT / "python").rglob("*.py") if it.parent.name != "confinement")
    assert [it.name for it in files if knowing.search(it.read_text(encoding="utf-8"))] == []
