import hashlib
import json

import pytest

from adlc import snapshot
from tests.support import run_adlc, write_tree


@pytest.fixture
def tree(tmp_path):
    return write_tree(tmp_path / "tree", {"a": "1", "b": "2", "c": "3"})


def test_a_saved_snapshot_is_compared_with_a_directory_by_its_own_algorithm(tree, tmp_path):
    saved = run_adlc("snapshot", tree, "-o", tmp_path / "saved", "--algorithm", "BLAKE3")
    assert saved.stdout == f"{snapshot(tree, algorithm='blake3').digest}  3 entries\n"
    same = run_adlc("diff", tmp_path / "saved", tree)
    assert (same.returncode, same.stdout) == (0, "no changes\n")

    (tree / "b").chmod(0o700)
    (tree / "c").unlink()
    write_tree(tree, {"a": "new", "x\n\x1b\udcff": "", "x\\n": ""})
    changed = run_adlc("diff", tmp_path / "saved", tree)
    assert changed.returncode == 1
    assert changed.stdout.splitlines() == [
        "modified  a",
        "modified  b  (permissions only)",
        "deleted   c",
        r"created   x\n\x1b\udcff",
        r"created   x\\n",
    ]
    assert json.loads(run_adlc("diff", tree, tmp_path / "saved", "--json").stdout) == {
        "format": 1,
        "created": ["c"],
        "modified": ["a", "b"],
        "deleted": ["x\n\x1b\udcff", "x\\n"],
        "mode_only": ["b"],
    }


def test_json_lists_every_entry(tree):
    entries = json.loads(run_adlc("snapshot", tree, "--json").stdout)["entries"]
    assert list(entries) == ["a", "b", "c"]
    assert entries["a"]["digest"] == hashlib.sha256(b"1").hexdigest()


def test_past_a_limit_it_cannot_judge_and_names_the_option(tree):
    write_tree(tree, {"large": "x" * 1022})
    done = run_adlc("snapshot", tree, "--max-bytes", "1KiB")
    assert done.returncode == 3
    assert "1,024 bytes" in done.stderr
    assert "--max-bytes" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("snapshot missing", "does not exist"),
        ("snapshot . -o saved", "inside"),
        ("snapshot . -o ../no/saved", "no folder"),
        ("snapshot . --max-bytes lots", "or a size such as"),
        ("diff a .", "not an adlc snapshot"),
    ],
)
def test_wrong_input_exits_2_with_the_cause(tree, arguments, cause):
    done = run_adlc(*arguments.split(), cwd=tree)
    assert done.returncode == 2
    assert cause in done.stderr
    assert list(snapshot(tree)) == ["a", "b", "c"]
