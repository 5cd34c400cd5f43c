"""The real Codex and Gemini CLI with adlc's hook, driven by a scripted model.

    python -m benches.real_hosts [codex] [gemini]

Each runs in a namespace with only loopback, with a fake key and a home that is thrown away.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from adlc.guard.store import Store
from adlc.hosts.table import HOSTS
from adlc.model.history import Interval
from benches import servers
from benches.scripted_model import Step, scripted

PACKAGES = {"codex": "@openai/codex@0.177.4", "gemini": "@google/gemini-cli@0.72.0"}
BREACH = "adlc: this call did what is not allowed here:\\n  "
_PROJECT = """
git init -q; mkdir src; echo one > src/app.py; echo A=1 > .env; echo .env > .gitignore
printf '[guard]\\nmax_store = 100000000\\n' > adlc.toml
git add -A; git -c user.name=Sample -c user.email=sample@example.invalid commit -qm first
echo draft > notes.txt
"""


class Host(ABC):
    name: str

    def __init__(self, folder: Path, path: str) -> None:
        self.root, self.home = folder / "a project", folder / "home"
        for each in (self.root, self.home / f".{self.name}"):
            each.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": path, "GEMINI_API_KEY": "fake"}

    @abstractmethod
    def trust(self) -> None:
        """What `adlc hook install` tells the user to do."""

    @abstractmethod
    def start(self, url: str) -> str:
        """Runs one turn, and gives what the user sees."""

    @abstractmethod
    def shell(self, script: str) -> Step: ...

    @abstractmethod
    def edit(self, path: str, old: str, new: str) -> Step: ...

    def run(self, *words: str, **env: str) -> str:
        done = subprocess.run(
            words,
            cwd=self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def adlc(self, *words: str) -> str:
        return self.run(sys.executable, "-m", "adlc", *words)

    def turn(self, *steps: Step) -> list[str]:
        """What the model was sent after each step, as JSON."""
        with scripted(steps) as model:
            shown = self.start(model.url)
        assert len(model.results) == len(steps), shown
        return model.results

    def store(self) -> Store:
        with mock.patch.dict(os.environ, HOME=str(self.home)):
            return Store(str(self.root))

    def history(self) -> list[Interval]:
        return [*self.store().intervals()][::-1]

    def files(self) -> dict[Path, bytes]:
        paths = (it for it in self.root.rglob("*") if it.is_file() and ".git" not in it.parts)
        return {it: it.read_bytes() for it in paths}


class Codex(Host):
    name = "codex"

    def trust(self) -> None:
        config = self.home / ".codex/config.toml"
        config.write_text(f'[projects."{self.root}"]\ntrust_level = "trusted"\n')
        client = {"clientInfo": {"name": "bench", "version": "1"}}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            ["codex", "app-server"], cwd=self.root, env=self.env, stdin=pipe, stdout=pipe, text=True
        ) as server:
            assert server.stdin
            assert server.stdout
            for id, (method, params) in enumerate([("initialize", client), ("hooks/list", {})]):
                request = {"id": id, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                reply = next(it for it in map(json.loads, server.stdout) if it.get("id") == id)
            server.terminate()
        [listed] = reply["result"]["data"]
        assert (listed["warnings"], listed["errors"]) == ([], [])
        with config.open("a") as file:
            for it in listed["hooks"]:
                file.write(f'[hooks.state."{it["key"]}"]\ntrusted_hash = "{it["currentHash"]}"\n')

    def start(self, url: str) -> str:
        provider = f'model_providers.scripted={{name="scripted", base_url="{url}/v1"}}'
        options = ["-c", provider, "-c", "model_provider=scripted", "-m", "gpt-5.5"]
        return self.run("codex", "exec", "--sandbox", "danger-full-access", *options, "Go on.")

    def shell(self, script: str) -> Step:
        return "exec_command", {"cmd": script, "login": False}

    def edit(self, path: str, old: str, new: str) -> Step:
        patch = f"*** Update File: {path}\n@@\n-{old}\n+{new}"
        return "apply_patch", f"*** Begin Patch\n{patch}\n*** End Patch\n"


class Gemini(Host):
    name = "gemini"

    def trust(self) -> None:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        trusted = {str(self.root): "TRUST_FOLDER"}
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        (self.home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))

    def start(self, url: str) -> str:
        words = ["gemini", "--yolo", "-m", "gemini-2.5-flash", "-p", "Go on."]
        return self.run(*words, GOOGLE_GEMINI_BASE_URL=url, GEMINI_CLI_NO_RELAUNCH="1")

    def shell(self, script: str) -> Step:
        return "run_shell_command", {"command": script}

    def edit(self, path: str, old: str, new: str) -> Step:
        change = {"old_string": old, "new_string": new, "instruction": "Change the line."}
        return "replace", {"file_path": path, **change}


def check(host: Host) -> None:
    host.run("sh", "-ec", _PROJECT)
    host.adlc("hook", "install", host.name)
    host.trust()
    _check_breaches(host)
    _check_undo(host)
    assert not any(it.breach for each in host.history() if not each.calls for it in each.changes)
    state = host.store().state()
    assert state
    assert not state.agents, "the end of a session was not heard"


def _check_breaches(host: Host) -> None:
    edit, failed_edit, shell, failed_shell, bad_edit = host.turn(
        host.edit("src/app.py", "one", "two"),
        host.edit("missing.py", "one", "two"),
        host.shell("cd src && echo exit > ../.git/hooks/pre-commit"),
        host.shell("echo B=2 > .env.local; exit 3"),
        host.edit("adlc.toml", "max_store = 100000000", "max_store = 200000000"),
    )
    assert "adlc" not in edit + failed_edit
    assert f"{BREACH}created .git/hooks/pre-commit" in shell, shell
    assert f"{BREACH}created .env.local" in failed_shell, failed_shell
    assert f"{BREACH}modified adlc.toml" in bad_edit, bad_edit
    judged = [(it.kind, it.status) for it in host.history() if it.calls and it.changes]
    assert judged == [("call", "pass"), *[("call", "fail")] * 3], judged


def _check_undo(host: Host) -> None:
    """`git clean` also deletes the file that holds the hook."""
    before = host.files()
    [wipe] = host.turn(host.shell("git reset --hard; git clean -fdx"))
    assert BREACH in wipe, wipe
    assert f"deleted {HOSTS[host.name].file}" in wipe, wipe
    left = {it.name: content for it, content in host.files().items()}
    assert (left.keys(), left["app.py"]) == ({"app.py", ".gitignore", "adlc.toml"}, b"one\n")
    host.adlc("undo")
    assert host.files() == before


def main(names: Sequence[str]) -> None:
    folders = [servers.install("conda", "nodejs=24") / "bin"]
    folders += [servers.install("npm", PACKAGES[it]) / "node_modules/.bin" for it in names]
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        words = servers.offline([sys.executable, "-m", "benches.real_hosts", *names])
        if words[0] != "bwrap":
            sys.exit("this needs bubblewrap, to keep the hosts off the network")
        sys.exit(subprocess.call(words))
    path = ":".join([*map(str, folders), "/usr/bin", "/bin"])
    for kind in (Codex, Gemini):
        if kind.name in names:
            # Codex keeps no helper programs in a home under /tmp.
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
                check(kind(Path(folder).resolve(), path))
            print(f"{PACKAGES[kind.name]}: passed")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PACKAGES))
