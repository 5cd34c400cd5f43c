import os
import shutil
import socket

import pytest

from adlc import _native
from adlc.model.errors import InputError, ServerError
from adlc.sandbox import linux
from adlc.sandbox.confinement import choose, landlock
from adlc.sandbox.supervisor import FileRules
from tests.sandbox.launching import confinement_named, linux_only, output, python
from tests.support import require, write_tree

ATTEMPTS = """
import os
def attempt(name, action):
    try:
        action()
        print(name)
    except OSError:
        pass
os.symlink(real, "link")
attempt("create", lambda: open(f"{real}/new", "x"))
attempt("append", lambda: open(f"{real}/a", "a"))
attempt("through-link", lambda: open("link/a", "a"))
attempt("mkdir", lambda: os.mkdir(f"{real}/folder"))
attempt("delete", lambda: os.unlink(f"{real}/b"))
attempt("move-in", lambda: os.rename(f"{real}/c", "c"))
attempt("hard-link", lambda: os.link(f"{real}/a", "a"))
attempt("scratch", lambda: open("../scratch/new", "x"))
attempt("beside-tree", lambda: open("../new", "x"))
"""
CHANGES = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
def changes(path):
    os.dup2(os.open(path, os.O_RDONLY), 0)
    os.symlink(path, link := f"link-{len(os.listdir())}")
    calls = [
        (os.chmod, path, 0o600), (os.chmod, link, 0o600), (os.fchmod, 0, 0o600),
        (os.chmod, "/dev/stdin", 0o600), (os.chmod, "/proc/self/fd/0", 0o600),
        (os.chown, path, os.getuid(), -1), (os.utime, path, (1, 1)),
        (os.setxattr, path, "user.mark", b"x"),
    ]
    with ThreadPoolExecutor(4) as threads:
        errors = [done.exception() for done in [threads.submit(*call) for call in calls]]
    return {getattr(error, "errno", None) in (13, 30) for error in errors}
open("own", "x").close()
print(changes(os.path.abspath("own")), changes(real))
"""
BY_NODE = """
const fs = require("fs/promises");
const change = (path) => Promise.allSettled([fs.chmod(path, 0o600), fs.utimes(path, 1, 1)]);
const cached = process.env.npm_config_cache + "-file";
fs.writeFile(cached, "").then(() => Promise.all([cached, process.argv[2]].map(change)))
  .then((all) => console.log(all.flat().map((one) => one.status).join(" ")));
"""


@pytest.fixture(autouse=True)
def unforced(monkeypatch):
    monkeypatch.delenv("ADLC_CONFINEMENT", raising=False)


def test_writes_outside_fail_exactly_when_confined(start, confinement, tmp_path):
    write_tree(tmp_path, dict.fromkeys("abc", "kept"))
    done = output(start(python(f"real = {str(tmp_path)!r}{ATTEMPTS}"), confinement)).split()
    if confinement.name == "none":
        assert {"create", "append", "through-link", "delete", "scratch", "beside-tree"} <= {*done}
    else:
        assert done == []
        assert {p.name: p.read_text() for p in tmp_path.iterdir()} == dict.fromkeys("abc", "kept")


@pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
def test_modes_owners_times_and_attributes_change_only_in_the_site(start, name, tmp_path):
    real = write_tree(tmp_path, {"real": ""}) / "real"
    before = real.stat()
    server = start(python(f"real = {str(real)!r}{CHANGES}"), confinement_named(name))
    assert output(server) == "{False} {True}"
    assert real.stat().st_ctime_ns == before.st_ctime_ns


def test_nodes_threads_set_modes_and_times_in_the_caches_alone(start, tmp_path):
    require(shutil.which("node"), "node")
    write_tree(tmp_path, {"real": "", "server.js": BY_NODE})
    server = start(["node", "server.js", "{project}/real"], confinement_named("landlock"))
    assert output(server) == "fulfilled fulfilled rejected rejected"


def test_under_landlock_a_server_signals_its_own_family_alone(start):
    confinement = confinement_named("landlock")
    if landlock.version() < 6:
        pytest.skip("needs Linux 6.12")
    code = f"sleep 600 & for pid in $! $PPID {os.getpid()}; do kill -0 $pid; echo $?; done"
    assert output(start(["sh", "-c", code], confinement)).split() == ["0", "0", "1"]


def test_the_server_reads_anywhere_and_writes_in_its_site(start, confinement, site, tmp_path):
    code = 'cat "$1" > a; mkdir d; mv a d; touch "$HOME/a" "$TMPDIR/a"; : >/dev/null >/dev/stderr'
    write_tree(tmp_path, {"server.sh": f"set -e; {code}", "real.txt": "read"})
    output(start(["sh", "server.sh", "{project}/real.txt"], confinement))
    assert (site.tree / "d/a").read_text() == "read"
    assert (site.home / "a").exists()
    assert (site.tmp / "a").exists()


def test_loopback_semaphores_and_terminals_work(start, confinement):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = (
            "import _multiprocessing, _socket, os; os.openpty(); "
            "_multiprocessing.SemLock(1, 1, 1, '/adlc-test-{port}', True); "
            "s = _socket.socket(); s.connect(('127.0.0.1', {port})); s.send(b'hello')"
        )
        files = FileRules(_native.Touches())
        output(start(python(code), confinement, files=files, port=str(listener.getsockname()[1])))
        with listener.accept()[0] as connection:
            assert connection.recv(5) == b"hello"


@pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
def test_root_keeps_no_capability_but_access_to_files(start, name):
    code = "print(open('/proc/self/status').read().split('CapEff:')[1].split()[0])"
    assert int(output(start(python(code), confinement_named(name))), 16) & ~0b10 == 0


@linux_only
def test_a_bubblewrap_that_does_not_work_is_passed_over(tmp_path, monkeypatch):
    confinement_named("landlock")
    write_tree(tmp_path, {"bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1"})
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose().name == "landlock"
    monkeypatch.setenv("ADLC_CONFINEMENT", "bubblewrap")
    with pytest.raises(ServerError, match=r"no namespaces.*--unconfined"):
        choose()


def test_unconfined_still_takes_the_best_there_is():
    confinement_named("bubblewrap")
    assert choose().name == choose(unconfined=True).name == "bubblewrap"


def test_other_systems_need_the_flag(monkeypatch):
    monkeypatch.setattr(linux, "IS_LINUX", False)
    with pytest.raises(ServerError, match=r"only on Linux.*--unconfined"):
        choose()
    assert choose(unconfined=True).name == "none"


def test_the_variable_alone_cannot_switch_confinement_off(monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", "none")
    with pytest.raises(ServerError, match="--unconfined"):
        choose()
    assert choose(unconfined=True).name == "none"
    monkeypatch.setenv("ADLC_CONFINEMENT", "chroot")
    with pytest.raises(InputError, match="bubblewrap, landlock or none"):
        choose()
