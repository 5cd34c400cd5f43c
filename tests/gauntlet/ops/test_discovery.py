import sys

import pytest

from adlc.gauntlet import full_catalog, op, verify_laws
from adlc.gauntlet.ops import built_in_catalogs, built_in_ops, registry
from adlc.gauntlet.ops.selection import choose, run_selection
from adlc.model.errors import InputError
from tests.support import write_tree

OP = """
from adlc.gauntlet import OpSpec, laws
TOP = OpSpec("my:top", lambda a, b: max(a, b), [range(9)] * 2, [laws.identity(0)])
"""
DEFENDANT = """
from adlc.gauntlet import defendant
@defendant("{}", "HardcodedZero")
def nothing(a, b):
    return 0
"""


@pytest.fixture(autouse=True)
def forgets_what_was_imported(tmp_path, monkeypatch):
    full_catalog()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(registry, "_imported", {})
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if name == "my" or name.startswith("my.") or str(tmp_path) in repr(sys.modules[name]):
            del sys.modules[name]


def chosen(*words):
    return {spec.id: [member.id for member in catalog] for spec, catalog in choose(words)}


def test_ops_are_chosen_by_name_or_id(tmp_path):
    (tmp_path / "and").mkdir()
    wanted = ["spec:primitive:bitwise:and", "spec:primitive:arith:abs"]
    assert list(chosen("and", wanted[1], "AND")) == wanted


@pytest.mark.parametrize(
    ("files", "word"),
    [
        ({"my/catalogs/a.py": OP, "my/defenders/a.py": DEFENDANT.format("top")}, "my"),
        ({"my/a.py": OP, "my/b.py": "from my.a import TOP" + DEFENDANT.format("my:top")}, "my/"),
        (
            {
                "my/__init__.py": "",
                "my/in/__init__.py": OP,
                "my/in/b.py": "from . import TOP" + DEFENDANT.format("top"),
            },
            "my.in",
        ),
        (
            {"my/random.py": "\ufeff" + (OP + DEFENDANT.format("top")).replace("\n", "\r\n")},
            "my/random.py",
        ),
        ({"my ops.v2.py": DEFENDANT.format("or")}, "my ops.v2.py"),
    ],
)
def test_declarations_are_found_in_folders_packages_and_files(tmp_path, files, word):
    write_tree(tmp_path, files)
    assert list(chosen(word).values()) == [["nothing"]]


def test_a_built_in_op_with_fewer_laws_faces_the_built_in_defendants(tmp_path):
    source = "from dataclasses import replace\nfrom adlc.gauntlet import op\n"
    write_tree(tmp_path, {"weak.py": source + "SHR = replace(op('shr'), laws=op('shr').laws[1:])"})
    result = run_selection(choose(["weak.py"]), verify_laws)
    assert [ruling.id for ruling in result.having("escaped")] == ["shr:one_more"]


def test_a_users_op_hides_the_built_in_one_of_its_name(tmp_path):
    write_tree(tmp_path, {"mine.py": OP.replace("my:top", "my:max") + DEFENDANT.format("max")})
    assert chosen("max", "mine.py") == {"my:max": ["nothing"]}
    assert "my:max" in [catalog.target_op_id for catalog in full_catalog()]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "no such file"),
        ("x = 1", "no op, catalog or defendant is declared"),
        ("\nraise SystemExit(0)", "mine.py:2: SystemExit"),
        (DEFENDANT.format("nand"), "no op named 'nand'"),
        (DEFENDANT.format("or") * 2, "two defendants with the id 'nothing'"),
        (OP + OP.replace("TOP", "OTHER"), "two ops with the id 'my:top'"),
    ],
)
def test_a_wrong_source_is_refused_with_the_cause(tmp_path, source, message):
    write_tree(tmp_path, {"mine.py": source} if source else {})
    with pytest.raises(InputError, match=message):
        choose(["mine.py"])


def test_files_dropped_beside_the_built_in_ones_are_found(tmp_path, monkeypatch):
    write_tree(tmp_path, {"c/new.py": OP, "d/new.py": DEFENDANT.format("top")})
    monkeypatch.setattr(built_in_ops, "__path__", [*built_in_ops.__path__, str(tmp_path / "c")])
    monkeypatch.setattr(
        built_in_catalogs, "__path__", [*built_in_catalogs.__path__, str(tmp_path / "d")]
    )
    assert chosen()["my:top"] == ["nothing"]


def test_the_decorator_joins_the_full_catalog_once_however_often_it_runs():
    for _ in range(2):
        exec(OP + DEFENDANT.format("top") + DEFENDANT.format("and"), {})
    found = [op(c.target_op_id).id for c in full_catalog() for d in c if d.id == "nothing"]
    assert found == ["spec:primitive:bitwise:and", "my:top"]


def test_a_whole_id_comes_before_a_built_in_short_name():
    exec(OP.replace("my:top", "max") + DEFENDANT.format("max"), {})
    assert op("max").id == "max"
    assert op("arith:max").id == "spec:primitive:arith:max"
