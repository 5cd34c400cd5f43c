import os
import tempfile
import traceback
from pathlib import Path

import pytest

from adlc.arena.removal import remove
from tests.support import write_tree


@pytest.mark.parametrize("target", ["tree", "tree/link", "tree/link/", "tree/in/file-link"])
def test_links_are_deleted_and_never_followed(tmp_path, target):
    write_tree(tmp_path, {"real/kept.txt": "kept", "tree/in/a.txt": "a"})
    (tmp_path / "tree/link").symlink_to(tmp_path / "real")
    (tmp_path / "tree/in/file-link").symlink_to(tmp_path / "real/kept.txt")
    (tmp_path / "tree/loop").symlink_to("loop")
    os.mkfifo(tmp_path / "tree/fifo")
    remove(f"{tmp_path}/{target}")
    assert not os.path.lexists(tmp_path / target)
    assert (tmp_path / "real/kept.txt").read_text() == "kept"


def test_what_is_already_gone_is_no_error(tmp_path):
    write_tree(tmp_path, {"file": ""})
    remove(tmp_path / "missing")
    remove(tmp_path / "file/below")
    assert os.listdir(tmp_path) == ["file"]


@pytest.mark.parametrize("ending", ["/.", "/in/.."])
def test_a_path_that_ends_in_dots_is_refused(tmp_path, ending):
    write_tree(tmp_path, {"in/a.txt": ""})
    with pytest.raises(ValueError, match="does not name an entry"):
        remove(f"{tmp_path}{ending}")
    assert (tmp_path / "in/a.txt").exists()


def test_depth_and_path_length_are_no_limit():
    # Some disks take seconds to delete this many folders.
    root = Path(tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None))
    here = os.open(root, os.O_RDONLY)
    for _ in range(10_000):
        os.mkdir("deep", dir_fd=here)
        here, above = os.open("deep", os.O_RDONLY, dir_fd=here), here
        os.close(above)
    os.close(os.open(b"not-utf8-\xff", os.O_CREAT, dir_fd=here))
    os.close(here)
    remove(root)
    assert not root.exists()


def remove_locked_tree():
    if os.geteuid() == 0:
        os.setuid(65534)
    root = write_tree(Path(tempfile.mkdtemp(dir="/tmp")), {"a/b/c/d.txt": "", "a/e/f.txt": ""})
    for name, mode in {"a/b/c": 0o400, "a/b": 0, "a/e": 0o500, "a": 0o300, "": 0}.items():
        (root / name).chmod(mode)
    remove(root)
    return not root.exists()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_locked_folders_are_deleted_by_a_user_who_is_not_root():
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if remove_locked_tree() else 1)
        except BaseException:
            traceback.print_exc()
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
