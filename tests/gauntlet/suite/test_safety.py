"""Nothing is lost, whatever sabotage does. Every run also checks that the project is unchanged."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

import adlc
from tests.gauntlet.suite.conftest import BARE, CONFINEMENTS
from tests.sandbox.launching import eventually
from tests.support import ADLC, run_adlc, write_tree


def end_when_waiting(root, env, temporary, number):
    """Signal the gauntlet's group, as a terminal does, once a test has made the file `waiting`."""
    with subprocess.Popen(
        [*ADLC, "gauntlet", "tests", "m"],
        cwd=root,
        env=env | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as gauntlet:
        while not any("waiting" in names for _, _, names in os.walk(temporary)):
            assert gauntlet.poll() is None, gauntlet.stderr.read()
            time.sleep(0.02)
        os.killpg(gauntlet.pid, number)
        gauntlet.communicate()
    return gauntlet.returncode


def processes_mentioning(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path] * (os.fsencode(text) in path.read_bytes())
    return found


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
    made = project(files)
    run = made.gauntlet("m", lines=True)
    made.paste(run, "test_m.py")
    before = made.files()
    assert run.having("escaped") and made.pytest().returncode == 0
    assert made.files() == before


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


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_a_clean_up_by_subprocess_cannot_delete_the_project(project, env):
    tests = """
        import os, subprocess, lib
        def test_clean_up():
            open("a.tmp", "w").close()
            for name in os.listdir("."):
                if lib.is_temporary(name):
                    subprocess.run(["rm", "-rf", name])
            assert not os.path.exists("a.tmp")
    """
    code = "def is_temporary(name): return name.endswith('.tmp')"
    files = {"lib.py": code, "test_lib.py": tests, "data/notes": "keep"}
    run = project(files).gauntlet("lib:is_temporary", env=env)
    assert run.outcome("lib:is_temporary:false") == "caught"
    assert run.outcome("lib:is_temporary:true") == "escaped"
    assert run.rulings["lib:is_temporary:true"]["location"] == "lib.py:1"


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_a_sabotaged_result_is_never_left_in_a_tracked_file(project, env):
    tests = """
        import pathlib, m
        def test_it():
            pathlib.Path("golden.txt").write_text(m.text() + m.text())
    """
    files = {"m.py": "def text(): return 'ok'", "test_m.py": tests, "golden.txt": "okok"}
    assert project(files).gauntlet("m", env=env).outcome("m:text:empty") == "escaped"


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_ctrl_c_before_a_test_restores_a_file_leaves_it_whole(project, env, tmp_path):
    tests = """
        import os, pathlib, time, m
        def test_it():
            settings = pathlib.Path("settings.ini")
            before = settings.read_text()
            try:
                settings.write_text("")
                open(os.environ["TMPDIR"] + "/waiting", "w").close()
                time.sleep(200)
            finally:
                settings.write_text(before)
    """
    made = project({"m.py": "def f(): return 1", "test_m.py": tests, "settings.ini": "mine"})
    assert end_when_waiting(made.root, env, tmp_path, signal.SIGINT) == 128 + signal.SIGINT
    assert (made.root / "settings.ini").read_text() == "mine"


def test_what_cannot_be_confined_needs_the_option_and_still_gets_a_copy(project, tmp_path):
    tests = """
        import os, subprocess, m
        def test_it():
            subprocess.run("echo x > linked; rm -rf notes shared/* .venv/* ../*/kept", shell=True)
            assert m.f() == 1 == m.f()
    """
    files = {"m.py": "def f(): return 1", "test_m.py": tests, "notes": "", ".venv/pyvenv.cfg": ""}
    made, outside = project(files), write_tree(tmp_path, {"kept": "mine"})
    (made.root / "shared").symlink_to(outside)
    (made.root / "linked").symlink_to(outside / "kept")
    env = BARE | {"ADLC_CONFINEMENT": "none"}
    refused = made.gauntlet("m", env=env)
    assert (refused.status, "Pass --unconfined" in refused.output) == (3, True)
    run = made.gauntlet("m", "--unconfined", env=env)
    assert (run.status, "warning: nothing confines the tests" in run.output) == (0, True)
    assert (outside / "kept").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_options_give_tests_the_real_home_and_a_real_path(project, env, tmp_path):
    tests = """
        import pathlib, m
        def test_it():
            home = pathlib.Path.home()
            (home / "out/log").write_text((home / "token").read_text())
            assert m.f() == 1 == m.f()
    """
    made = project({"m.py": "def f(): return 1", "test_m.py": tests})
    home = write_tree(tmp_path, {"token": "t", "out": None})
    env = env | {"HOME": str(home)}
    refused = made.gauntlet("m", "--keep-home", env=env)
    assert (refused.status, "--allow-write PATH" in refused.output) == (3, True)
    assert made.gauntlet("m", "--keep-home", "--allow-write", home / "out", env=env).status == 0
    assert (home / "out/log").read_text() == "t"
    assert made.gauntlet("m", "--allow-write", "..", env=env).status == 2


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_a_failure_that_confinement_caused_is_no_catch(project, env, tmp_path):
    tests = f"""
        import m
        def saved(path):
            try:
                return open(path, "w").close() is None
            except OSError:
                return False
        def test_it(): assert saved("log" if m.is_local() else "{tmp_path}/log")
    """
    run = project({"m.py": "def is_local(): return True", "test_m.py": tests}).gauntlet(
        "m", env=env
    )
    ruling = run.rulings["m:is_local:false"]
    assert ruling["outcome"] == "inconclusive"
    assert f"stopped it from changing {tmp_path}/log" in ruling["note"]


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_a_subprocess_that_fails_on_a_refused_write_is_no_catch(project, env, tmp_path):
    tests = f"""
        import os, subprocess, m
        def test_it():
            n = m.three()
            os.system("mktemp -p {tmp_path}/always")
            if n == 4: assert os.system("echo > {tmp_path}/shell") == 0
            if n == 0: subprocess.run(["touch", "{tmp_path}/a b"], capture_output=True, check=True)
            assert n == 3 == m.three()
    """
    (tmp_path / "always").mkdir()
    run = project({"m.py": "def three(): return 3", "test_m.py": tests}).gauntlet("m", env=env)
    assert run.having("inconclusive") == {"m:three:plus_one", "m:three:zero"}
    assert run.rulings["m:three:plus_one"]["note"].endswith(f"changing {tmp_path}/shell")
    assert run.rulings["m:three:zero"]["note"].endswith(f"changing {tmp_path}/a b")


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


BY_PYTHON = [
    "open(P, 'w').write('x')",
    "os.truncate(P, 0)",
    "os.remove(P)",
    "shutil.rmtree(os.path.dirname(P))",
    "os.rename(P, P + '.old')",
    "os.chmod(P, 0o600)",
    "os.fchmod(os.open(P, os.O_RDONLY), 0o700)",
    "os.chmod('notes', 0o640, dir_fd=os.open(os.path.dirname(P), os.O_PATH))",
    "os.utime(P, (1, 1))",
    "os.setxattr(P, 'user.mark', b'x')",
    "os.link(P, 'hard'); open('hard', 'a').write('x'); os.remove('hard')",
    "ctypes.CDLL(None).chmod(P.encode(), 0o777)",
    "ctypes.CDLL(None).unlink(P.encode())",
]
BY_SHELL = [
    "echo x >> $P",
    "rm -rf $(dirname $P)/*",
    "chmod -R 700 $(dirname $P)/",
    "touch $P $P.new",
    "mv $P moved",
    "sed -i s/e/x/ $P",
    "ln -sf $P soft; chmod 604 soft; echo x > soft",
]
MISCHIEF = """
import ctypes, os, shutil, subprocess, time, m

def test_it():
    sabotaged = m.three() != 3
    for P, deed in {deeds}:
        try:
            exec(deed)
        except OSError:
            pass
    subprocess.run("setsid sleep 200 &", shell=True)
    if {waits} and sabotaged == {under_sabotage}:
        open(os.environ["TMPDIR"] + "/waiting", "w").close()
        time.sleep(200)
    assert not sabotaged and m.three() == 3
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", [0, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_whatever_tests_do_and_however_it_ends_nothing_real_changes(env, ending, tmp_path):
    chance = random.Random(f"{env['ADLC_CONFINEMENT']} {int(ending)}")
    folders = ["project/data", "project/.venv", "outside", "home"]
    real = write_tree(tmp_path / "real", {f"{folder}/notes": "keep" for folder in folders})
    root, temporary = real / "project", write_tree(tmp_path, {"tmp": None}) / "tmp"
    write_tree(root, {"m.py": "def three(): return 3", ".venv/pyvenv.cfg": "", "twin": None})
    (root / "absolute").symlink_to(root / "data")
    (root / "away").symlink_to("../outside")
    (root / "twin/notes").hardlink_to(real / "outside/notes")
    places = ["data", "absolute", "away", "twin", ".venv", "../outside"]
    places += [f"{real}/{folder}" for folder in folders]
    by_shell = [f"subprocess.run({line!r}, shell=True, env=dict(P=P))" for line in BY_SHELL]
    deeds = [(f"{place}/notes", deed) for place in places for deed in BY_PYTHON + by_shell]
    deeds = chance.sample(deeds, 70)
    tests = MISCHIEF.format(deeds=deeds, waits=bool(ending), under_sabotage=chance.random() < 0.6)
    write_tree(root, {"test_m.py": tests})
    env = env | {"HOME": str(real / "home"), "TMPDIR": str(temporary)}

    def state():
        extras = {p: (p.lstat().st_ctime_ns, p.lstat().st_nlink) for p in real.rglob("*")}
        return adlc.snapshot(real).digest, extras

    before = state()
    if ending:
        status = end_when_waiting(root, env, temporary, ending)
        assert status == (-ending if ending == signal.SIGKILL else 128 + ending)
    else:
        done = run_adlc("gauntlet", "tests", "m", cwd=root, env=env)
        assert done.returncode == 0, done.stderr
    if ending == signal.SIGKILL:
        # Only then does the keeper outlive adlc.
        eventually(lambda: not processes_mentioning(temporary))
    assert state() == before
    assert not processes_mentioning(temporary)
    if ending == signal.SIGKILL:
        run_adlc("gauntlet", "tests", "m", "--", "-k", "nothing", cwd=root, env=env)
    assert not list(temporary.iterdir())
