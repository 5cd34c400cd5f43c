import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from adlc.arena import site as sites
from adlc.arena.site import Site
from adlc.model.errors import AdlcError
from tests.support import write_tree


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    (tmp_path / "root").mkdir()
    (tmp_path / "link").symlink_to("root")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "link"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "link"))
    return (tmp_path / "root").resolve()


def run_with_site(code):
    code = f"import os; from adlc.arena.site import Site; site = Site()\n{code}"
    return subprocess.run([sys.executable, "-c", code]).returncode


def test_a_site_is_private_real_and_gone_once_closed(root):
    site = Site()
    assert site.path.parent == root
    assert stat.S_IMODE(site.path.stat().st_mode) & 0o777 == 0o700
    assert [os.listdir(f) for f in (site.tree, site.home, site.tmp, site.scratch)] == [[]] * 4
    site.close()
    site.close()
    assert os.listdir(root) == []


@pytest.mark.parametrize("step", ["_lock", "_signature", "remove"])
def test_a_signal_while_a_site_is_made_or_removed_leaves_nothing(root, monkeypatch, step):
    real = getattr(sites, step)

    def interrupted(*given, **options):
        signal.raise_signal(signal.SIGINT)
        return real(*given, **options)

    monkeypatch.setattr(sites, step, interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Site().close()
    finally:
        signal.signal(signal.SIGINT, before)
    assert os.listdir(root) == []


def test_the_next_site_sweeps_one_whose_owner_was_killed(root):
    assert run_with_site("(site.tree / 'a').mkdir(); os.kill(os.getpid(), 9)") == -9
    assert len(os.listdir(root)) == 1
    with Site() as site:
        assert os.listdir(root) == [site.path.name]


def test_a_site_goes_when_its_owner_exits_but_not_when_a_fork_does(root):
    code = "if os.fork() == 0: raise SystemExit\nos.wait(); assert site.tree.exists()"
    assert run_with_site(code) == 0
    assert os.listdir(root) == []


def test_sites_made_at_once_never_sweep_each_other():
    def survives(_):
        with Site() as site:
            (site.tree / "a").write_text("a")
            Site().close()
            return (site.tree / "a").exists()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(survives, range(100)))


def test_what_only_looks_like_a_site_is_left_alone(root, tmp_path):
    write_tree(root, {"adlc-demo/a": "", "adlc-0123abcd/tree/a": "", "adlc-1111abcd": None})
    os.utime(root / "adlc-1111abcd", (0, 0))
    with Site() as site:
        shutil.copytree(site.path, root / "adlc-2222abcd")
        shutil.copytree(site.path, tmp_path / site.path.name)
    site.path.symlink_to(tmp_path / site.path.name)
    before = sorted(tmp_path.rglob("*"))
    Site().close()
    assert sorted(tmp_path.rglob("*")) == before


def test_a_site_killed_before_it_was_marked_is_swept_once_it_is_old(root):
    for name in ("adlc-0000000a", "adlc-0000000b"):
        (root / name).mkdir()
        (root / name).chmod(0o1700)
    os.utime(root / "adlc-0000000a", (0, 0))
    Site().close()
    assert os.listdir(root) == ["adlc-0000000b"]


def test_a_temporary_root_inside_a_repository_is_passed_over(tmp_path):
    (tmp_path / ".git").mkdir()
    with Site() as site:
        assert not site.path.is_relative_to(tmp_path)


def test_with_no_usable_root_the_error_says_what_to_set(root, monkeypatch):
    (root / ".git").write_text("gitdir: elsewhere")
    monkeypatch.setattr("adlc.arena.site._roots", lambda: [root])
    with pytest.raises(AdlcError, match=r"git repository.*TMPDIR"):
        Site()
