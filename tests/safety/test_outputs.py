"""An output replaces only an output of its kind, and what adlc keeps is private."""

import json
import os
import resource
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from adlc.model.gauntlet import GauntletResult
from adlc.report import junit
from tests.released.project import STORED
from tests.safety.running import adlc, run_test, server
from tests.support import run_adlc, write_tree

ESCAPES = """
    @tool
    def save(path: str):
        put(os.path.join(ROOT, path), "text")
"""
MINE = {"calc.py": "def add(a, b):\n    return a + b\n", "data.json": '{"format": 1}', "tree/a": ""}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["calc.py", "data.json"])
@pytest.mark.parametrize(
    "line",
    [
        "gauntlet tests --json FILE",
        "gauntlet tests calc --junit FILE",
        "gauntlet ops and --html FILE",
        "snapshot tree -o FILE",
        "test --sarif FILE -- true",
        "test --report FILE -- true",
        f"compare {STORED}/compared-old.json {STORED}/compared-new.json --markdown FILE",
    ],
)
def test_a_file_of_the_users_is_never_replaced(tmp_path, line, name):
    done = adlc(write_tree(tmp_path, MINE), *line.replace("FILE", name).split())
    assert (done.returncode, (tmp_path / name).read_text()) == (2, MINE[name])
    assert "name another, or delete it first" in done.stderr


def test_a_shard_is_not_taken_for_the_output_of_a_merge(tmp_path):
    shards = [shutil.copy(STORED / f"shard-{n}.json", tmp_path) for n in (1, 2)]
    assert adlc(tmp_path, "merge", "--json", *shards).returncode == 2
    assert (tmp_path / "shard-1.json").read_bytes() == (STORED / "shard-1.json").read_bytes()


def test_bad_usage_leaves_the_last_report_as_it_was(tmp_path):
    report = shutil.copy(STORED / "gauntlet.json", tmp_path)
    for words in (["tests"], ["ops", "no-such-op"]):
        assert adlc(tmp_path, "gauntlet", *words, "--json", report).returncode == 2
        assert (tmp_path / "gauntlet.json").read_bytes() == (STORED / "gauntlet.json").read_bytes()


def test_each_kind_of_report_replaces_its_own_kind_and_an_empty_file(tmp_path):
    kinds = ("json", "junit", "sarif", "html")
    write_tree(tmp_path, dict.fromkeys(kinds, ""))
    for _ in range(2):
        done = adlc(tmp_path, "gauntlet", "ops", "and", *(f"--{it}={it}" for it in kinds))
        assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "json").read_text())["status"] == "pass"


def test_a_report_that_finds_no_room_leaves_no_old_one(tmp_path):
    report = shutil.copy(STORED / "merged.json", tmp_path)
    shards = [STORED / f"shard-{n}.json" for n in (1, 2)]
    done = run_adlc(
        *("merge", *shards, "--json", report),
        # Python would keep bytecode that the limit has cut short, for every later test.
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])


def test_findings_are_private_and_out_of_git(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    run_test(tmp_path, "--", *server(tmp_path, ESCAPES))
    assert {it.stat().st_mode & 0o777 for it in tmp_path.glob(".adlc/findings/*")} == {0o600}
    assert ".adlc" not in subprocess.getoutput(f"git -C {tmp_path} status --short")


@pytest.mark.parametrize("said", ["\x1b[31mred\x1b[0m", "\udc80"], ids=ascii)
def test_a_servers_odd_text_stays_text_in_junit(tmp_path, said):
    code = f"""
        sys.stderr.buffer.write({said!a}.encode(errors="replace"))
        for line in sys.stdin:
            error = {{"code": 1, "message": "no licence " + {said!a}}}
            answer = {{"jsonrpc": "2.0", "id": json.loads(line).get("id"), "error": error}}
            print(json.dumps(answer), flush=True)
    """
    adlc(tmp_path, "gauntlet", "server", "--junit=out.xml", "--", *server(tmp_path, code))
    assert "no licence" in "".join(ElementTree.parse(tmp_path / "out.xml").getroot().itertext())


def test_a_gauntlets_report_holds_no_part_of_a_key_of_the_projects(tmp_path):
    key = "sk-sholsen42qZx81Lm4Tq9Vb27"
    code = f"def header(kind):\n    return kind + {key!r}\n"
    test = "from m import header\ndef test_it():\n    assert header('Bearer ')\n"
    write_tree(tmp_path, {".env": f"API_KEY={key}", "m.py": code, "test_m.py": test})
    done = adlc(tmp_path, "gauntlet", "tests", "m", "--json=-")
    assert "[redacted]" in done.stdout
    assert "sholsen" not in done.stdout + done.stderr


def test_a_lone_surrogate_in_a_doubt_stays_text_in_junit():
    text = junit.render(GauntletResult(prosecutor="server", rulings=(), doubts=("a\udc80",)))
    assert ElementTree.fromstring(text.encode()).find(".//error").text == r"a\udc80"
