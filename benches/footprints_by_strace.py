"""Do footprints agree with `strace -f` of the same calls, made with nothing of adlc's in the way?

    python -m benches.servers filesystem git memory github
    unshare -rnm sh -c 'ip link set lo up; python -m benches.footprints_by_strace'

Each traced effect must fit a pattern, and each pattern must have a traced effect. strace cannot see
into TLS, so a plain HTTPS listener tells the requests. It exits 1 on any disagreement.
"""

import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest import mock
from urllib.parse import unquote

import adlc
from adlc.config.settings import Settings
from adlc.engine.run import run
from adlc.engine.tracing import Trace
from adlc.model.case import ArenaCase
from adlc.model.footprint import DELETED, Pattern
from adlc.model.home import PROFILES
from adlc.model.result import RunResult
from benches import servers
from benches.reproduce_requests import Api, raw_client, serve

Event = tuple[str, str]
"""The list of a footprint that it belongs in, and a path, a program or a request."""

_CALLS = "open,openat,creat,execve,mkdir,mkdirat,unlink,unlinkat,rmdir,rename,renameat,renameat2"
_LINE = re.compile(r"\d+ +(\w+)\((.*)\) += (-?\d+)")
_PATH = re.compile(r'(?:<([^>]*)>, )?"([^"]*)"')
# What the manual says that a footprint leaves out.
_LEFT_OUT = re.compile(
    r"/(usr|lib|etc|proc|sys|dev)(/|$)|.*/(node_modules|site-packages|lib/python[\d.]+)/|.*\.js$"
)


def plain_cases(words: list[str], env: dict[str, str]) -> tuple[RunResult, list[ArenaCase]]:
    cases, add = [], Trace.add

    def noting(self, executor, seen, reuse, *, is_plain):
        cases.extend([seen.case] * is_plain)
        add(self, executor, seen, reuse, is_plain=is_plain)

    with mock.patch.object(Trace, "add", noting):
        # A `wrap` keeps the run in this process.
        *_, finished = run(Settings(command=tuple(words), env=env), lambda inner, *_: inner)
    return finished.result, cases


def events_in(log: str, workspace: Path) -> Iterator[Event]:
    for name, arguments, result in _LINE.findall(log):
        paths = [os.path.join(at or workspace, it) for at, it in _PATH.findall(arguments)]
        if name == "execve":
            words = re.findall(r'"([^"]*)"', arguments)
            yield "programs", " ".join([os.path.basename(words[0]), *words[2:]])
        elif name.startswith("open") and not re.search("O_WRONLY|O_RDWR|O_CREAT", arguments):
            yield "reads" if int(result) >= 0 else "misses", os.path.normpath(paths[0])
        elif int(result) >= 0:
            yield from (("writes", os.path.normpath(path)) for path in paths)


def traced(
    words: list[str], env: dict[str, str], cases: list[ArenaCase], folder: Path, store: Path
) -> dict[str, set[Event]]:
    """By tool. A write counts if the file is another afterwards."""
    found, log, home = defaultdict(set), folder / "strace.log", folder / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(PROFILES[".gitconfig"])
    with adlc.Arena() as arena, log.open("w+") as output:
        places = {
            str(arena.workspace): "{workspace}",
            str(home): "~",
            str(store.parents[1]): "{code}",
        }
        words = [word.replace("{workspace}", str(arena.workspace)) for word in words]
        strace = ["strace", "-f", "-y", "-qq", "-s300", "-e", "status=successful,failed"]
        strace += ["-e", f"trace={_CALLS}", "-A", "-o", str(log), *words]

        def state() -> dict[str, bytes | None]:
            paths = [*arena.workspace.rglob("*"), *[store] * store.exists()]
            return {str(it): it.read_bytes() if it.is_file() else b"" for it in paths}

        with raw_client(strace, {**env, "HOME": str(home)}, folder, arena.workspace) as call:
            for case in cases:
                arena.reset()
                store.unlink(missing_ok=True)
                for step in (*case.setup, case.call):
                    Api.heard, Api.answers = [], [answer.to_json() for answer in step.answers]
                    before, _ = state(), output.read()
                    call(step.tool, step.arguments)
                after, own = state(), found[case.call.tool]
                own |= {("requests", unquote(it.partition("?")[0])) for it in Api.heard}
                for kind, text in events_in(output.read(), arena.workspace):
                    top = next((it for it in places if f"{text}/".startswith(f"{it}/")), None)
                    spelled = places[top] + text[len(top) :] if top else text
                    if kind == "misses" and spelled.startswith(("~", "{code}")):
                        kind = "reads"
                    is_idle = kind == "writes" and top and before.get(text) == after.get(text)
                    if kind != "misses" and not is_idle and not _LEFT_OUT.match(spelled):
                        own.add((kind, spelled))
    return found


def fits(pattern: Pattern, event: Event) -> bool:
    kind, text = pattern.shape
    text = text.removesuffix(DELETED)
    form = (
        re.escape(text).replace(r"\{\}", ".+").replace(r"/\*\*", "(/.*)?").replace(r"\*", "[^/]+")
    )
    if kind == "programs":
        form = form.replace(r"\ ", " (.* )?") + "( .*)?"
    return kind == event[0] and bool(re.fullmatch(form, event[1]))


def agrees(name: str) -> bool:
    words = servers.command(name)
    words, env = words[words.index("--") + 1 :], dict(servers.SERVERS[name].env)
    env.pop("MEMORY_FILE_PATH", None)
    result, cases = plain_cases(words, env)
    with serve({"api.github.com"}) as folder:
        store = folder / "code/dist/memory.jsonl"
        if name == "memory":
            # Untended, it writes beside its code, so it runs from a copy.
            package = Path(words[1]).parents[1]
            shutil.copytree(package, folder / "code")
            (folder / "node_modules").symlink_to(package.parents[1])
            words = ["node", str(store.with_name("index.js"))]
        found = traced(words, env, cases, folder, store)
    counts, faults = [0, 0], []
    for tool in result.tools:
        events, patterns = found[tool.name], list(tool.effects or ())
        known = [*patterns, *(result.server.effects or ())]
        # Git refreshes the times in its index even for `status`, which the report lists as ignored.
        events -= {("writes", "{workspace}/.git/index")} if not tool.effects.writes else set()
        counts = [counts[0] + len(events), counts[1] + len(patterns)]
        faults += [
            f"{tool.name}: only traced: {e}" for e in events if not any(fits(p, e) for p in known)
        ]
        faults += [
            f"{tool.name}: not traced: {p}" for p in patterns if not any(fits(p, e) for e in events)
        ]
    print(f"| {name} | {len(cases)} | {counts[0]} | {counts[1]} | {len(faults)} |", flush=True)
    print(*faults, sep="\n", end="\n" * bool(faults), file=sys.stderr)
    return not faults


if __name__ == "__main__":
    print("| server | calls | traced effects | patterns | disagreements |\n" + "|---" * 5 + "|")
    sys.exit(not all([*map(agrees, sys.argv[1:] or ("filesystem", "git", "memory", "github"))]))
