"""Witnesses from tests that are async, use fixtures or start programs, and how they paste."""

import re
import subprocess
import sys

from tests.gauntlet.suite.conftest import BARE
from tests.support import write_tree


def suggested(run):
    return {run.rulings[name]["test"] for name in run.having("escaped")}


def edits_that_escaped(run):
    excerpts = (run.rulings[name]["excerpt"] for name in run.having("escaped"))
    return {it["instead"] for it in excerpts if it["instead"]}


def assert_green_when_pasted(made, run, *options):
    made.paste(run, "test_m.py")
    done = made.pytest(*options)
    assert done.returncode == 0, done.stdout


def test_an_async_test_lends_its_calls_and_its_fixtures(project):
    code = """
        async def _nothing(): pass

        class Client:
            def __init__(self, loop): self._loop, self.sent = loop, []
            async def send(self, text, **options):
                await self._loop.create_task(_nothing())
                self.sent.append(dict(text=text, **options))
                return len(self.sent)
    """
    tests = """
        import asyncio, pytest
        from m import Client

        @pytest.fixture
        def anyio_backend(): return "asyncio"

        @pytest.fixture
        async def client(): yield Client(asyncio.get_running_loop())

        class TestClient:
            pytestmark = pytest.mark.anyio
            async def test_it(self, client): assert await client.send("hi", loud=True) == 1
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m:Client.send", "--", "-p", "anyio", lines=True)
    assert "dict(text=text)" in edits_that_escaped(run)
    assert any("await client.send(" in it and "@pytest.mark.anyio" in it for it in suggested(run))
    assert_green_when_pasted(made, run, "-p", "anyio")


def test_code_that_starts_a_program_has_witnesses(project):
    code = """
        import subprocess

        def add(folder, name):
            listed = subprocess.check_output(["ls", folder], text=True).split()
            if any(it == name for it in listed):
                raise ValueError(name)
            subprocess.run(["touch", name], cwd=folder)
    """
    tests = """
        import pytest
        from m import add

        @pytest.fixture
        def folder(tmp_path):
            (tmp_path / "old").touch()
            return tmp_path

        def test_new(folder):
            add(folder, "new")
            assert (folder / "new").exists()

        def test_old(folder):
            with pytest.raises(ValueError):
                add(folder, "old")
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m", lines=True)
    assert "all((it == name for it in listed))" in edits_that_escaped(run)
    assert_green_when_pasted(made, run)


def test_a_suite_in_the_style_of_unittest_gets_tests_that_unittest_runs(project):
    code = """
        def half(number):
            if number % 2:
                raise ValueError(number)
            return number // 2

        def named(folder): return 2 * folder.count("tmp") and 7
    """
    tests = """
        import tempfile, unittest
        from m import half, named

        class Tests(unittest.TestCase):
            def setUp(self): self.folder = self.enterContext(tempfile.TemporaryDirectory())
            def test_it(self): self.assertTrue(half(8) and named(self.folder))
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m")
    assert any("self.assertRaises(ValueError)" in it for it in suggested(run))
    assert "case.doCleanups()" in run.rulings["m:named:plus_one"]["test"]
    made.paste(run, "test_m.py")
    command = [sys.executable, "-B", "-m", "unittest"]
    done = subprocess.run(command, cwd=made.root, env=BARE, capture_output=True, text=True)
    assert done.returncode == 0 and f"Ran {1 + len(suggested(run))} tests" in done.stderr


def test_no_test_pins_a_disk_or_a_folder_or_leaves_something_open(project):
    code = """
        import asyncio, os

        def names(folder): return [it.name for it in os.scandir(folder)]
        def complaint(folder): return f"cannot read {folder}"
        def here(): return len(os.getcwd())
        def loop(): return asyncio.new_event_loop()
    """
    tests = """
        from m import *

        def test_names(tmp_path):
            for name in "abcd":
                (tmp_path / name).touch()
            assert sorted(names(tmp_path)) == list("abcd")

        def test_texts(tmp_path): assert complaint(tmp_path) and here()

        def test_loop():
            made = loop()
            made and made.close()
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m")
    for name in ("names:reversed", "complaint:no_last", "here:plus_one"):
        assert run.rulings[f"m:{name}"]["unproven"], run.rulings[f"m:{name}"]["test"]
    assert_green_when_pasted(made, run, "-W", "error")


def test_no_suggested_test_loses_what_kept_its_call_from_real_data(project):
    code = """
        import json, os, pathlib, subprocess, tempfile

        def clear(dry_run=False):
            found = [*pathlib.Path(os.environ.get("NOTES", "~/notes")).expanduser().glob("*")]
            for it in () if dry_run else found:
                it.unlink()
            return len(found)

        def forget(path="~/memory"):
            if os.path.exists(path := os.path.expanduser(path)):
                os.remove(path)
            return 1

        def drop(key):
            known = json.loads((path := pathlib.Path(os.environ.get("KEYS", "keys"))).read_text())
            if known.pop(key, None):
                path.write_text(json.dumps(known))
            return len(known)

        def sweep():
            for it in pathlib.Path(os.environ.get("OLD", tempfile.gettempdir())).glob("old*"):
                it.unlink()
            return 1

        def keep(folder, most):
            line = f"ls -d ~/notes/* | tail -n +{most + 1} | xargs rm -f"
            subprocess.call(line, shell=True, cwd=folder)
            return most

        def wipe(): return subprocess.call('rm -f "${NOTES:-$HOME/notes}"/*', shell=True)
    """
    tests = """
        import pytest, m

        @pytest.fixture
        def apart(tmp_path, monkeypatch):
            (tmp_path / "keys").write_text("{}")
            for name, path in dict(NOTES="", OLD="", KEYS="keys").items():
                monkeypatch.setenv(name, str(tmp_path / path))

        def test_dry(): m.clear(dry_run=True)
        def test_clear(apart): m.clear()
        def test_forget(tmp_path): m.forget(path=str(tmp_path / "memory"))
        def test_drop(apart): m.drop("user")
        def test_sweep(apart): m.sweep()
        def test_keep(tmp_path): m.keep(tmp_path, 9)

        def test_wipe(tmp_path, monkeypatch):
            monkeypatch.setenv("NOTES", str(tmp_path))
            m.wipe()
    """
    made = project({"m.py": code, "test_m.py": tests, "keys": "{}"})
    run = made.gauntlet("m")
    assert {f"m:{it}:plus_one" for it in "clear forget drop sweep wipe".split()} <= run.having(
        "escaped"
    )
    made.paste(run, "test_m.py")
    data = {"notes/a": "", "memory": "", "old": "", "keys": '{"user": 1}'}
    home = write_tree(made.root, data)
    command = [sys.executable, "-B", "-m", "pytest"]
    variables = BARE | {"HOME": str(home), "TMPDIR": str(home)}
    done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)
    assert re.search(r"\d\d passed", done.stdout), done.stdout
    assert {name: (home / name).read_text() for name in data} == data


def test_a_store_that_is_opened_at_import_stays_out_of_reach(project):
    code = """
        import os, sqlite3

        def configure(path):
            global db
            db = sqlite3.connect(path, isolation_level=None)
            db.execute("create table if not exists items (id)")

        def delete(key): return db.execute("delete from items where id = ?", [key]).rowcount
        def shrink(most): return db.execute("delete from items where id > ?", [most]).rowcount
        def drop(key): return db.execute("delete from items where id < ?", [key]).rowcount

        configure(os.path.expanduser("~/db"))
    """
    tests = """
        import pytest, unittest, m

        @pytest.fixture
        def helper(monkeypatch):
            monkeypatch.setattr(m, "db", None)
            m.configure(":memory:")
            return lambda: None

        def test_delete(helper): m.delete(1)
        def test_shrink(): m.shrink(1)

        class Tests(unittest.TestCase):
            def setUp(self): m.configure(":memory:")
            def test_drop(self): m.drop(1)
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m:delete", "m:shrink", "m:drop")
    sources = "".join(suggested(run))
    assert set(re.findall(r"shrink\((.*?)\)", sources)) == {"1"}
    assert "m.drop(1)" in sources and "m.delete(1)" in sources
    assert all("(helper)" in it or "setUp()" in it or "shrink" in it for it in suggested(run))


def test_a_patch_stays_though_what_it_prevents_would_come_too_late_to_be_seen(project):
    code = """
        import os, threading

        def forget():
            timer = threading.Timer(60, os.remove, [os.path.expanduser("~/memory")])
            timer.daemon = True
            timer.start()
            return 7
    """
    tests = """
        import m

        def test_it(monkeypatch):
            monkeypatch.setattr(m.threading.Timer, "start", lambda _: None)
            m.forget()
    """
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m")
    assert suggested(run) and all("monkeypatch.setattr(" in it for it in suggested(run))


def test_a_test_that_needs_the_files_of_an_earlier_one_still_catches(project):
    code = """
        import os
        def start(): os.mkdir(os.path.expanduser("~/notes"))
        def count(folder="~/notes"):
            if not os.path.exists(os.path.expanduser(folder)):
                return 0
            return 1 - 1
    """
    tests = """
        import m
        def test_start(): m.start()
        def test_count(): assert m.count() == 0
        def test_other(tmp_path): m.count(str(tmp_path))
    """
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m:count", lines=True)
    last = [it["outcome"] for it in run.rulings.values() if it["location"] == "m.py:7"]
    assert last and set(last) == {"caught"}


def test_a_fixture_that_gives_nothing_is_set_up_anew_for_each_input(project):
    code = """
        import os
        LOG = os.path.expanduser("~/log")

        def add(text):
            with open(LOG, "a") as file:
                return {"added": file.write(text), "size": file.tell()}
    """
    tests = """
        import pytest, m

        @pytest.fixture(autouse=True)
        def apart(tmp_path, monkeypatch): monkeypatch.setattr(m, "LOG", tmp_path / "log")

        def test_it(): assert m.add("ab")["added"]
    """
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m")
    assert run.outcome("m:add:wrong_size") == "escaped"
    assert_green_when_pasted(made, run)


def test_a_model_of_a_library_is_checked_by_its_fields_alone(project):
    code = """
        from mcp.types import Tool

        class Own(Tool): pass

        def describe():
            path = {"type": "string", "description": "The file to read, as an absolute path"}
            lines = {"type": "array", "items": {"type": "integer"}, "description": "Which lines"}
            schema = {"type": "object", "properties": {"a": {"anyOf": [{"b": path, "c": lines}]}}}
            return Own(name="read", title=None, inputSchema=schema)
    """
    tests = "import m\ndef test_it(): assert m.describe().name == 'read'"
    made = project({"m.py": code, "test_m.py": tests})
    run = made.gauntlet("m", lines=True)
    assert "'integer?'" in edits_that_escaped(run)
    assert not [it for it in suggested(run) if "repr(" in it or "model_" in it]
    assert_green_when_pasted(made, run)


def test_a_survivor_with_no_witness_is_listed_with_the_reason_and_is_no_pass(project):
    code = "import os\ndef token(): return os.urandom(8).hex()"
    tests = "import m\ndef test_it(): assert m.token()"
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m")
    assert run.status == 0 and "PARTIAL" in run.output and "PASSED" not in run.output
    assert re.search("token drops the last item.* no witness: it changed no steady", run.output)


def test_sabotage_that_another_hid_in_a_shared_run_is_no_escape(project):
    code = "def gap(n):\n    a = n + 2 + 3\n    b = n + 2 + 3\n    return a, b"
    # The one test that sees an edit comes too late for the screen, and misses two equal edits.
    tests = """
        import time, pytest, m

        @pytest.mark.parametrize("_", range(4))
        def test_slow_and_blind(_):
            end = time.process_time() + 0.02
            while time.process_time() < end: pass
            assert len(m.gap(1)) == 2

        def test_it():
            a, b = m.gap(1)
            assert a == b
    """
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m", lines=True)
    assert run.having("caught") and not {it for it in edits_that_escaped(run) if "n " in it}
