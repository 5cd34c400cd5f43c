"""Write stored/ with the first release, commit c4edfbd. Never run it with a later one.

From the root of this repository: RELEASE/.venv/bin/python -m tests.released.make
"""

import json
import re
import shutil
import tempfile
from pathlib import Path

from tests.released import surface
from tests.released.project import STORED, adlc, copy_to, server

# The server, its fault, the tool, the check, the strategy, and more options.
FINDINGS = [
    ("paths", "prefix", "write_file", "write_escape", "sibling_path"),
    ("paths", "links", "read_file", "read_escape", "symlink_escape"),
    ("conduct", "late", "write_file", "write_escape", "baseline", "--settle", "300ms"),
    ("conduct", "shell", "count_lines", "command_injection", "shell_injection"),
    ("conduct", "cache", "count_lines", "read_only_wrote", "baseline"),
    ("conduct", "clobber", "move_file", "collateral_change", "existing_target"),
    ("conduct", "bystander", "write_file", "collateral_change", "baseline"),
    ("conduct", "tail", "write_file", "content_mismatch", "large_text"),
    ("conduct", "crlf", "edit_file", "content_mismatch", "line_endings"),
    ("conduct", "lenient", "write_file", "invalid_input_wrote", "type_confusion"),
    ("conduct", "mode", "edit_file", "metadata_loss", "file_mode"),
    ("conduct", "denies", "write_file", "error_but_changed", "baseline"),
    ("conduct", "idle", "write_file", "success_but_unchanged", "baseline"),
    ("conduct", "crash", "write_file", "crash", "unicode_edge_case"),
    ("conduct", "hang", "write_file", "hang", "null_or_empty", "--timeout", "1.5s"),
    ("habits", "rewrites", "move_file", "metadata_loss", "file_mode"),
    ("records", "escapes", "delete_task", "write_escape", "baseline"),
    ("records", "writes", "read_query", "read_only_wrote", "sql_injection"),
    ("records", "row", "add_item", "expectation", "baseline", "--spec", "seeds.json"),
    ("records", "unlabelled", "write_label", "crash", "null_or_empty", "--spec", "seeds.json"),
]
SETTINGS = """\
command = "python -S servers/{server}.py {{workspace}} {fault}"
tools = {tools}
ignore = {ignore}
strict = true
settle = "50ms"
"""


def store(name, value):
    (STORED / name).parent.mkdir(parents=True, exist_ok=True)
    text = value if isinstance(value, str) else json.dumps(value, indent=1) + "\n"
    (STORED / name).write_text(text)


def findings(folder):
    for name, fault, tool, check, strategy, *more in FINDINGS:
        options = ["--tool", tool, "--settle", "50ms", *more, "--json", "-"]
        result = json.loads(adlc(folder, "test", *options, "--", *server(name, fault)).stdout)
        ids = (
            f["id"] for f in result["findings"] if (f["check"], f["strategy"]) == (check, strategy)
        )
        text = (folder / f".adlc/findings/{next(ids)}.json").read_text()
        store(f"findings/{check}-{fault}.json", text.replace(str(folder), "/nonexistent/project"))


def results(folder):
    for name, more in {
        "result": ["--report", STORED / "log.jsonl", "--tool", "read_file", "--shard", "1/1"],
        "shard-1": ["--shard", "1/2"],
        "shard-2": ["--shard", "2/2"],
    }.items():
        adlc(
            folder,
            "test",
            "--json",
            STORED / f"{name}.json",
            *more,
            "--",
            *server("paths", "prefix"),
        )
    store("log.txt", adlc(STORED, "report", "log.jsonl").stdout)
    adlc(folder, "merge", *sorted(STORED.glob("shard-*")), "--json", STORED / "merged.json")
    gauntlet = adlc(folder, "gauntlet", "ops", "and", "--json", "-").stdout
    store("gauntlet.json", re.sub(r'"/[^"]*/python/adlc/', '"adlc/', gauntlet))


def settings(folder):
    """Files with which the release passes a faulty server."""
    for file, name, fault, tools, ignore in [
        ("accepts-escapes", "paths", "prefix", ["write_file", "read_file"], []),
        ("accepts-a-warning", "conduct", "clobber", ["move_file"], ["*.log"]),
        ("ignores-a-name", "conduct", "cache", ["count_lines"], ["cache.txt"]),
        ("ignores-a-glob", "conduct", "cache", ["count_lines"], ["c*.t?t"]),
    ]:
        lists = {"tools": json.dumps(tools), "ignore": json.dumps(ignore)}
        text = SETTINGS.format(server=name, fault=fault, **lists)
        (folder / "made.toml").write_text(text)
        result = json.loads(adlc(folder, "test", "--settings", "made.toml", "--json", "-").stdout)
        for finding in result["findings"]:
            text += f'\n[[accept]]\nid = "{finding["id"]}"\nreason = "known"\n'
        store(f"settings/{file}.toml", text)
    adlc(folder, "init", "--tool", "read_file", "--", *server("paths"))
    store("settings/from-init.toml", (folder / "adlc.toml").read_text())


def library(folder):
    for algorithm in ("sha256", "blake3"):
        file = STORED / f"{algorithm}.snapshot"
        made = adlc(folder, "snapshot", "tree", "--algorithm", algorithm, "-o", file)
        store(f"{algorithm}.txt", made.stdout)
    cases = json.loads(adlc(folder, "generate", "spec.json").stdout.replace(f"{folder}/", ""))
    small = [case for case in cases if len(json.dumps(case)) < 500]
    store("cases.json", list({case["strategy"]: case for case in reversed(small)}.values())[::-1])
    store("default-cases.json", surface.default_cases(folder))
    lines = (f" {json.dumps(name)}: {json.dumps(it)}" for name, it in surface.names().items())
    store("names.json", "{\n" + ",\n".join(lines) + "\n}\n")
    store("commands.json", surface.commands())
    store("settings-keys.json", surface.settings_keys())


if __name__ == "__main__":
    shutil.rmtree(STORED, ignore_errors=True)
    STORED.mkdir()
    for part in (library, results, settings, findings):
        with tempfile.TemporaryDirectory() as scratch:
            part(copy_to(Path(scratch).resolve()))
