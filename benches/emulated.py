"""The sandbox's tests and `adlc demo` on Debian 12 with its own Linux 6.1, under qemu-system.

    python -m benches.emulated {aarch64,x86_64} [--folder DIR] [--run COMMAND ...]

The guest has one processor and no network. Each `--run` is a shell command for it, in place of the
usual ones. It exits 1 if a command fails. What is downloaded stays in the folder for the next run.

It needs root, Python 3.11, micromamba, and Debian's mmdebstrap, cpio, kmod, e2fsprogs,
qemu-system-arm, qemu-system-x86, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
RUST = "1.94"
PACKAGES = (
    "base-files bash bubblewrap busybox-static ca-certificates coreutils curl dash diffutils "
    "findutils git grep libc-bin make netbase nodejs npm procps python3 sed util-linux"
)
FOR_TESTS = "aiodns aiohttp hypothesis pytest pytest-timeout requests uv"
COMMANDS = (
    "adlc demo",
    # The clients in Go and with axios would have to be downloaded.
    "pytest -v -rfEs --tb=short tests/sandbox -k 'not [go] and not [axios]'",
)
ALL_PASSED = "every command passed"


class Machine(NamedTuple):
    debian: str  # Debian's name for the architecture
    board: str  # qemu's options
    console: str


MACHINES = {
    "aarch64": Machine("arm64", "-machine virt -cpu neoverse-n1", "ttyAMA0"),
    "x86_64": Machine("amd64", "-machine q35 -cpu Westmere", "ttyS0"),
}

MOUNT_DISK = """\
#!/busybox sh
/busybox mkdir /disk
/busybox mount -t devtmpfs dev /dev
for module in /*.ko; do /busybox insmod $module; done
while [ ! -e /dev/vda ]; do /busybox sleep 1; done
/busybox mount -t ext4 /dev/vda /disk
/busybox mount --move /dev /disk/dev
exec /busybox switch_root /disk /bin/bash /start
"""
START = """\
export PATH=/opt/venv/bin:/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8
mkdir /dev/pts /dev/shm
busybox mount -t proc proc /proc
busybox mount -t sysfs sys /sys
busybox mount -t devpts pts /dev/pts
busybox mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
busybox hostname localhost
busybox ip link set lo up
cd /opt/adlc
uname -srvm
failed=0
for command in {commands}; do
    echo "== $command"
    SECONDS=0
    bash -c "$command" </dev/null 2>&1 | cat
    status=${{PIPESTATUS[0]}}
    echo "== exit $status after $SECONDS s"
    [ $status = 0 ] || failed=1
done
[ $failed = 1 ] || echo {all_passed}
busybox poweroff -f
"""
# What the packages' own scripts would write. Those are not run, as they are for another processor.
SETTINGS = {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "etc/resolv.conf": "nameserver 127.0.0.1\n",
    "opt/venv/pyvenv.cfg": "home = /usr/bin\ninclude-system-site-packages = false\n",
    "opt/venv/lib/python3.11/site-packages/adlc.pth": "/opt/adlc/python\n",
}


def run(*words: object, **options) -> subprocess.CompletedProcess:
    return subprocess.run([*map(str, words)], check=True, **options)


def unpack_debian(name: str, tree: Path) -> None:
    architecture = MACHINES[name].debian
    include = ",".join([*PACKAGES.split(), f"linux-image-cloud-{architecture}"])
    for folder in ("bin", "sbin", "lib", "lib64"):
        (tree / "usr" / folder).mkdir(parents=True)
        (tree / folder).symlink_to(f"usr/{folder}")
    options = f"--variant=extract --skip=check/empty,check/qemu --architectures={architecture}"
    run("mmdebstrap", *options.split(), f"--include={include}", "bookworm", tree)
    authorities = sorted(tree.glob("usr/share/ca-certificates/mozilla/*.crt"))
    bundle = {"etc/ssl/certs/ca-certificates.crt": "".join(map(Path.read_text, authorities))}
    for path, text in (SETTINGS | bundle).items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)


def install_python_packages(name: str, tree: Path) -> None:
    venv = tree / "opt/venv"
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    uv = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet", "--link-mode=copy"]
    uv += ["--python", sys.executable, f"--python-platform={name}-manylinux_2_36"]
    run(*uv, "--prefix", venv, *needed, *FOR_TESTS.split())
    (venv / "bin/python").symlink_to("/usr/bin/python3")
    for program in ("adlc", "pytest"):
        (venv / "bin" / program).write_text(f'#!/bin/sh\nexec python -m {program} "$@"\n')
        (venv / "bin" / program).chmod(0o755)
    compile_python(tree, venv, tree / "usr/lib/python3.11")


def compile_python(tree: Path, *folders: Path) -> None:
    """Here, since the guest would take minutes over it."""
    words = [sys.executable, "-m", "compileall", "-qq", "-x", "/tests/", "-s", tree, "-p", "/"]
    run(*words, *folders)


def build_core(name: str, folder: Path) -> Path:
    target, rust = f"{name}-unknown-linux-gnu", folder / "rust"
    if not rust.exists():
        wanted = [f"rust={RUST}", *(f"rust-std-{it}-unknown-linux-gnu={RUST}" for it in MACHINES)]
        run("micromamba", "create", "-qy", "--no-deps", "-p", rust, "-c", "conda-forge", *wanted)
    env = {
        "RUSTC": str(rust / "bin/rustc"),
        "PYO3_NO_PYTHON": "1",
        f"CARGO_TARGET_{target.upper().replace('-', '_')}_LINKER": f"{name}-linux-gnu-gcc",
    }
    options = f"--quiet --locked --release -p adlc-python --target {target}".split()
    built = folder / "target"
    run("cargo", "build", *options, "--target-dir", built, cwd=ROOT, env=os.environ | env)
    return built / target / "release/lib_native.so"


def copy_checkout(tree: Path, core: Path) -> None:
    checkout = tree / "opt/adlc"
    shutil.rmtree(checkout, ignore_errors=True)
    built = shutil.ignore_patterns("__pycache__", "*.so", "node_modules")
    for part in ("benches", "examples", "python", "tests"):
        shutil.copytree(ROOT / part, checkout / part, ignore=built)
    shutil.copy(ROOT / "pyproject.toml", checkout)
    shutil.copy(core, checkout / "python/adlc/_native.abi3.so")
    compile_python(tree, checkout)


def make_initramfs(tree: Path, folder: Path) -> Path:
    """With only the modules that the disk needs."""
    [modules] = (tree / "usr/lib/modules").iterdir()
    run("depmod", "--basedir", tree, modules.name)
    ask = ["modprobe", "--dirname", tree, "--set-version", modules.name, "--show-depends", "--all"]
    answer = run(*ask, "virtio_pci", "virtio_blk", "ext4", capture_output=True, text=True).stdout
    needed = [line.split()[1] for line in answer.splitlines() if line.startswith("insmod")]
    content, archive = folder / "initramfs", folder / "initramfs.cpio"
    shutil.rmtree(content, ignore_errors=True)
    content.mkdir()
    for position, module in enumerate(dict.fromkeys(needed)):
        shutil.copy(module, content / f"{position:02}.ko")
    shutil.copy(tree / "bin/busybox", content)
    (content / "init").write_text(MOUNT_DISK)
    (content / "init").chmod(0o755)
    names = "\n".join(os.listdir(content))
    run("cpio", "--quiet", "-o", "-H", "newc", "-O", archive, input=names, text=True, cwd=content)
    return archive


def boot(name: str, tree: Path, folder: Path, commands: list[str]) -> bool:
    """Whether every command passed."""
    machine, disk = MACHINES[name], folder / "disk"
    (tree / "start").write_text(START.format(commands=shlex.join(commands), all_passed=ALL_PASSED))
    disk.unlink(missing_ok=True)
    run("mkfs.ext4", "-q", "-d", tree, disk, "4G", stdout=subprocess.DEVNULL)
    [kernel] = tree.glob("boot/vmlinuz-*")
    words = [f"qemu-system-{name}", *machine.board.split(), "-smp", "1", "-m", "3G", "-nic", "none"]
    words += [
        "-nographic",
        "-no-reboot",
        "-drive",
        f"file={disk},format=raw,if=virtio,cache=unsafe",
    ]
    words += ["-kernel", str(kernel), "-initrd", str(make_initramfs(tree, folder))]
    words += ["-append", f"console={machine.console} quiet panic=-1 mitigations=off"]
    # The guest's clock counts instructions, so that a busy host does not make its calls time out.
    words += ["-icount", "shift=0"]
    has_passed = False
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as guest:
        for raw in guest.stdout:
            line = raw.decode(errors="replace").rstrip()
            # The firmware would reset the terminal.
            print(line.replace("\x1b", ""), flush=True)
            has_passed = has_passed or line == ALL_PASSED
    return has_passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", choices=MACHINES)
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache/emulated")
    parser.add_argument("--run", action="append", metavar="COMMAND")
    given = parser.parse_args()
    name, shared = given.machine, given.folder.resolve()
    folder = shared / name
    tree, ready = folder / "tree", folder / "ready"
    if not ready.exists():
        shutil.rmtree(tree, ignore_errors=True)
        unpack_debian(name, tree)
        install_python_packages(name, tree)
        ready.touch()
    copy_checkout(tree, build_core(name, shared))
    sys.exit(not boot(name, tree, folder, given.run or list(COMMANDS)))


if __name__ == "__main__":
    main()
