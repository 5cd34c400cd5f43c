"""The line that adlc prints on a Mac, run by podman with its default seccomp and capabilities.

    python -m benches.container [--no-build] [--seccomp FILE] [TRIAL ...]

It builds the Dockerfile on a base that debootstrap makes, so it needs no image registry. Only the
steps that install packages have a network. It exits 1 if a trial fails.

It needs root, npm, and Debian's podman, runc and debootstrap.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import adlc
from adlc.cli.container import IMAGE, REPORTS_FOLDER, advice
from tests.support import ROOT, write_tree

BASE = "localhost/adlc-base"
PODMAN = ["podman", "--runtime", "runc", "--cgroup-manager=cgroupfs"]
# podman's own limits are higher than some machines let it set.
LIMITS = ["--ulimit", "nofile=4096:4096", "--ulimit", "nproc=4096:4096"]
AUTHORITIES = "usr/local/share/ca-certificates"
PYPROJECT = (
    '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["{}"]\n'
)
MACS_VENV = {".venv/pyvenv.cfg": "home = /opt/homebrew/bin\n", ".venv/bin": None}
FILES_SERVER = (ROOT / "python/adlc/demo/server.py").read_text()
PYTHON_COMMAND = "server.py {workspace} --flawed"
more_options: list[str] = []


def build() -> None:
    if subprocess.call([*PODMAN, "image", "exists", BASE]):
        with tempfile.TemporaryDirectory() as folder:
            tree, archive = f"{folder}/tree", f"{folder}/base.tar"
            run("debootstrap", "--variant=minbase", "--include=ca-certificates", "trixie", tree)
            # A mirror of the registries may need an authority that this machine trusts.
            shutil.copytree(f"/{AUTHORITIES}", f"{tree}/{AUTHORITIES}", dirs_exist_ok=True)
            run("chroot", tree, "update-ca-certificates")
            run("tar", "-C", tree, "-cf", archive, ".")
            path = "--change=ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
            trust = "--change=ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt"
            run(*PODMAN, "import", path, trust, archive, BASE)
    run(*PODMAN, "build", "--network=host", *LIMITS, f"--build-arg=BASE={BASE}", "-t", IMAGE, ROOT)


def run(*words: object, **options) -> None:
    subprocess.run([*map(str, words)], check=True, **options)


def printed_lines(typed: str, project: Path) -> list[list[str]]:
    said = advice(shlex.split(typed), project).splitlines()
    return [shlex.split(line) for line in said if line.startswith("    docker run")]


def podman(line: list[str], project: Path, *options: str) -> subprocess.CompletedProcess:
    """Run a `docker run` line in its podman form, and check that the project stays as it is."""
    # Docker makes this folder by itself.
    (project / REPORTS_FOLDER).mkdir(exist_ok=True)
    network = [] if "--network=host" in options else ["--network=none"]
    words = [*PODMAN, "run", *network, *LIMITS, *more_options, *options, *line[2:]]
    before = adlc.snapshot(project)
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"$ {shlex.join(words)}\n{done.stdout}", flush=True)
    change = adlc.diff(before, adlc.snapshot(project))
    changed = [*change.created, *change.modified, *change.deleted]
    assert [path for path in changed if not path.startswith(REPORTS_FOLDER)] == []
    return done


def tested(typed: str, project: Path, *options: str) -> dict:
    """The result of a run that finds something, with every report in the folder."""
    assert podman(printed_lines(typed, project)[0], project, *options).returncode == 1
    folder = project / REPORTS_FOLDER
    assert all((folder / f"adlc.{it}").stat().st_size for it in ("html", "sarif", "xml"))
    result = json.loads((folder / "adlc.json").read_bytes())
    assert all((folder / f"findings/{it['id']}.json").exists() for it in result["findings"])
    return result


def checks_in(result: dict) -> set[str]:
    return {finding["check"] for finding in result["findings"]}


def build_node_server(project: Path) -> None:
    shutil.copytree(ROOT / "examples/node_server", project, dirs_exist_ok=True)
    run("npm", "install", "--ignore-scripts", cwd=project)
    run("unshare", "--net", "npm", "run", "build", cwd=project)


def demo(project: Path) -> None:
    done = podman(printed_lines("demo", project)[0], project)
    assert done.returncode == 0
    assert "cannot be sealed" not in done.stdout
    assert done.stdout.count("confinement: landlock") == 4


def node(project: Path) -> None:
    """It finds what a run outside the container does, and a replay follows the fix."""
    build_node_server(project)
    typed = "test -- node dist/index.js {workspace}"
    result = tested(typed, project)
    assert "write_escape" in checks_in(result)
    assert result["confinement"] == "landlock"
    words = [sys.executable, "-m", "adlc", "test", "--json=-", *shlex.split(typed)[1:]]
    outside = json.loads(subprocess.run(words, cwd=project, stdout=subprocess.PIPE).stdout)
    assert {it["id"] for it in result["findings"]} == {it["id"] for it in outside["findings"]}

    escape = next(it for it in result["findings"] if it["check"] == "write_escape")
    [replay] = printed_lines(escape["replay"].removeprefix("adlc "), project)
    assert podman(replay, project).returncode == 1
    script = project / "dist/index.js"
    script.write_text(script.read_text().replace("startsWith(root)", "startsWith(root + path.sep)"))
    assert podman(replay, project).returncode == 0


def native_node_modules(project: Path) -> None:
    """tsx needs esbuild, and npm is told to install that as a Mac's."""
    shutil.copytree(ROOT / "examples/node_server", project, dirs_exist_ok=True)
    for_a_mac = ("--ignore-scripts", "--os=darwin", "--cpu=arm64")
    run("npm", "install", *for_a_mac, "tsx@4", cwd=project)
    typed = "test -- node --import tsx src/index.ts {workspace}"
    line, install = printed_lines(typed, project)
    at = next(n for n, word in enumerate(line) if word.endswith(":/project/node_modules"))
    as_it_is = podman(line[: at - 1] + line[at + 1 :], project)
    assert as_it_is.returncode == 3
    assert "node_modules has code for another system" in as_it_is.stdout
    try:
        assert podman(install, project, "--network=host").returncode == 0
        assert "write_escape" in checks_in(tested(typed, project))
    finally:
        run(*PODMAN, "volume", "rm", "--force", line[at].partition(":")[0])


def macs_venv(project: Path) -> None:
    """With a lock file, and then with requirements.txt alone."""
    server = f"import xxhash\n{FILES_SERVER}"
    write_tree(project, {"server.py": server, "pyproject.toml": PYPROJECT.format("xxhash")})
    run(Path(sys.executable).with_name("uv"), "lock", "--quiet", cwd=project)
    write_tree(project, MACS_VENV)
    (project / ".venv/bin/python").symlink_to("/opt/homebrew/bin/python3")
    typed = f"test --tool write_file -- .venv/bin/python {PYTHON_COMMAND}"
    [line] = printed_lines(typed, project)
    as_it_is = podman([*line[: line.index(IMAGE) + 1], *shlex.split(typed)], project)
    assert as_it_is.returncode == 3
    assert ".venv was made for another system" in as_it_is.stdout
    assert "write_escape" in checks_in(tested(typed, project, "--network=host"))
    for name in ("uv.lock", "pyproject.toml"):
        (project / name).unlink()
    write_tree(project, {"requirements.txt": "xxhash\n"})
    assert "write_escape" in checks_in(tested(typed, project, "--network=host"))


def ordinary_user(project: Path) -> None:
    write_tree(project, {"server.py": FILES_SERVER, REPORTS_FOLDER: None}).chmod(0o755)
    os.chown(project / REPORTS_FOLDER, 1000, 1000)
    result = tested(f"test --tool write_file -- python {PYTHON_COMMAND}", project, "--user=1000")
    assert (result["confinement"], "write_escape" in checks_in(result)) == ("landlock", True)


def no_landlock(project: Path) -> None:
    """As on a kernel without it: adlc refuses, and with --unconfined still sees the escape."""
    write_tree(project, {"server.py": FILES_SERVER})
    hidden = {"names": ["landlock_create_ruleset"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38}
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_bytes())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name not in hidden["names"]]
    profile["syscalls"].append(hidden)
    write_tree(project, {"seccomp.json": json.dumps(profile)})
    option = f"--security-opt=seccomp={project}/seccomp.json"
    typed = f"--tool write_file --env SETTINGS={{project}} -- python {PYTHON_COMMAND}"
    refused = podman(printed_lines(f"test {typed}", project)[0], project, option)
    assert (refused.returncode, "Landlock is off" in refused.stdout) == (3, True)
    result = tested(f"test --unconfined {typed}", project, option)
    assert (result["confinement"], "write_escape" in checks_in(result)) == ("none", True)
    assert not result.get("cut_short")


def write_beside_code(project: Path) -> None:
    """The read-only mount must not hide a write that a run outside the container reports."""
    leak = 'with contextlib.suppress(OSError): open(__file__ + ".copy", "w").write(content)'
    first = "        data, draft = "
    server = "import contextlib\n" + FILES_SERVER.replace(first, f"        {leak}\n{first}")
    write_tree(project, {"server.py": server})
    typed = "--strict --tool write_file -- python server.py {workspace}"
    result = tested(f"test {typed}", project)
    words = [sys.executable, "-m", "adlc", "test", "--json=-", *shlex.split(typed)]
    outside = json.loads(subprocess.run(words, cwd=project, stdout=subprocess.PIPE).stdout)
    assert checks_in(result) == checks_in(outside)


TRIALS = {
    trial.__name__: trial
    for trial in (
        *(demo, node, native_node_modules, macs_venv),
        *(ordinary_user, no_landlock, write_beside_code),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(TRIALS))
    parser.add_argument("--no-build", action="store_true", help="use the image as it is")
    parser.add_argument("--seccomp", metavar="FILE", help="another profile, such as Docker's")
    given = parser.parse_args()
    if given.seccomp:
        more_options.append(f"--security-opt=seccomp={given.seccomp}")
    if not given.no_build:
        build()
    failed = []
    for name in given.trials or TRIALS:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as project:
            try:
                TRIALS[name](Path(project))
            except (AssertionError, subprocess.CalledProcessError):
                sys.excepthook(*sys.exc_info())
                failed.append(name)
        outcome = "FAILED" if name in failed else "passed"
        print(f"== {name} {outcome} in {time.monotonic() - start:.0f} s", flush=True)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
