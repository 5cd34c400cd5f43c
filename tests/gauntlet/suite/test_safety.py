"""Nothing is lost, whatever sabotage does. Every run also checks that the project is unchanged."""

import os
import signal
import subprocess
import time

from adlc._native import landlock_abi
from tests.support import ADLC, require


def test_made_up_arguments_cannot_write_delete_or_start_a_program(project):
    code = """
        import os, pathlib, shutil, subprocess

        def tidy(force=False):
            if force:
                try:
                    os.remove("precious.txt")
                except OSError:
                    pass
            return force

        def log(on=False): return on and pathlib.Path("precious.txt").write_text("x")
        def lock(on=False): return on and not os.chmod("precious.txt", 0)
        def wipe(on=False): return on and not shutil.rmtree("data")
        def spawn(on=False): return on and not subprocess.call(["touch", "made"])
    """
    tests = (
        "from m import *\ndef test_it(): assert not any([tidy(), log(), lock(), wipe(), spawn()])"
    )
    files = {"m.py": code, "test_m.py": tests, "precious.txt": "keep", "data/a": "keep"}
    run = project(files).gauntlet("m")
    names = ["tidy:ignores_force", *(f"{f}:ignores_on" for f in ("log", "lock", "wipe", "spawn"))]
    assert {run.outcome(f"m:{name}") for name in names} == {"inconclusive"}


def test_a_test_cannot_be_led_to_delete_a_file_that_it_leaves_alone_when_clean(project):
    tests = """
        import os, m
        def test_it():
            open("notes~", "w").close()
            os.remove(m.backup())
    """
    files = {"m.py": "def backup(): return 'notes~'", "test_m.py": tests, "notes": "keep"}
    ruling = project(files).gauntlet("m").rulings["m:backup:no_last"]
    assert ruling["outcome"] == "inconclusive"
    assert "stopped it from changing notes" in ruling["note"]


def test_a_test_that_fails_before_its_clean_up_leaves_nothing(project):
    tests = """
        import os, m
        def test_it():
            os.mkdir("work")
            open("work/out", "w").close()
            assert m.three() == 3 == m.three()
            os.remove("work/out"), os.rmdir("work")
    """
    files = {"m.py": "def three(): return 3", "test_m.py": tests}
    options = ["-p", "no:cacheprovider", "--strict-config", "-W", "error"]
    run = project(files).gauntlet("m", "--", *options)
    assert run.status == 0, run.output
    assert not run.having("inconclusive")


def test_a_program_that_a_test_starts_cannot_be_led_to_delete_a_file(project):
    require(landlock_abi(), "Landlock")
    tests = "import subprocess, m\ndef test_it(): subprocess.call(['rm', '-f', m.backup()])"
    files = {"m.py": "def backup(): return 'notes~'", "test_m.py": tests, "notes": "keep"}
    assert project(files).gauntlet("m").outcome("m:backup:no_last") == "escaped"


def test_a_test_that_hangs_or_dies_has_caught_the_sabotage(project):
    tests = """
        import os, signal, m
        def test_it():
            n = m.three()
            while n == 4: pass
            if n == 0: os._exit(0)
            if n < 0: os.kill(os.getpid(), signal.SIGKILL)
            assert n == 3 == m.three()
    """
    run = project({"m.py": "def three(): return 3", "test_m.py": tests}).gauntlet("m")
    assert run.status == 0
    assert "timed out" in run.rulings["m:three:plus_one"]["note"]
    assert "killed its worker" in run.rulings["m:three:zero"]["note"]
    assert "killed its worker" in run.rulings["m:three:negated"]["note"]


def test_sigterm_leaves_no_process_and_no_folder(project, tmp_path):
    tests = """
        import os, time, m
        def test_it():
            open("pid.part", "w").write(str(os.getpid()))
            os.rename("pid.part", "pid")
            time.sleep(200)
    """
    root = project({"m.py": "def f(): return 1", "test_m.py": tests}).root
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with subprocess.Popen([*ADLC, "gauntlet", "tests", "m"], cwd=root, env=environment) as adlc:
        while not (root / "pid").exists():
            assert adlc.poll() is None
            time.sleep(0.05)
        adlc.send_signal(signal.SIGTERM)
    assert adlc.returncode == 128 + signal.SIGTERM
    assert not os.path.exists(f"/proc/{(root / 'pid').read_text()}")
    assert not list(tmp_path.iterdir())
