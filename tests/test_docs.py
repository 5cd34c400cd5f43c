"""Every example in the manual runs: each page in an empty folder, its blocks in order.

| fence | what happens |
|---|---|
| `python` | it is run, in one interpreter for the whole page |
| `sh`, `sh exit=N` | it is run by `bash -e`, and must exit with 0, or with N |
| `LANGUAGE file=NAME` | it is written to that file |
| `LANGUAGE test=FILE::TEST` | that test, which must exist, runs the same thing |
| `sh test=bench` | it is a benchmark's command |
| `text` | it is output |
"""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from typing import NamedTuple

import pytest

import adlc
from adlc import gauntlet, pytest_plugin
from docs import make_tables
from tests.support import ROOT, require, write_tree

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MAX_PAGES, MAX_WORDS = 15, 20_000
OPENING = re.compile(r"[ \t]*(`{3,}|~{3,})([^`]*)")
# Runs each file that it is told of, and answers with a line. It ends at the first error.
INTERPRETER = """
import os, sys
orders, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
page = sys.modules["__main__"] = type(sys)("__main__")
for order in orders:
    name, code = eval(order)
    exec(compile(code, name, "exec"), vars(page))
    __import__("importlib").invalidate_caches()
    print(file=answers, flush=True)
"""


class Block(NamedTuple):
    line: int
    language: str
    options: dict[str, str]
    body: str


def blocks_of(text):
    lines = enumerate(text.splitlines(), 1)
    for number, line in lines:
        if not (opening := OPENING.fullmatch(line)):
            continue
        body = []
        for _, inner in lines:
            if inner.strip() == opening[1]:
                break
            body.append(f"{inner}\n")
        else:
            pytest.fail(f"the fence at line {number} is never closed")
        language, *words = opening[2].split() or [""]
        options = dict(word.partition("=")[::2] for word in words)
        yield Block(number, language, options, textwrap.dedent("".join(body)))


def exists(test):
    file, _, name = test.partition("::")
    if not (ROOT / file).is_file() or not name.startswith("test"):
        return False
    functions = ast.parse((ROOT / file).read_bytes()).body
    return name.partition("[")[0] in {f.name for f in functions if isinstance(f, ast.FunctionDef)}


def environment(folder):
    """One in which `adlc`, `python` and `pytest` are this interpreter's."""
    python = shlex.quote(sys.executable)
    scripts = os.path.dirname(sys.executable)
    shims = {"python": python, "python3": python, "pytest": f"{python} -P -m pytest"}
    if not shutil.which("adlc", path=scripts):
        shims["adlc"] = f"{python} -P -m adlc"
    for name, command in shims.items():
        write_tree(folder, {name: f'#!/bin/sh\nexec {command} "$@"\n'})
        (folder / name).chmod(0o755)
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return kept | {"PATH": os.pathsep.join([str(folder), scripts, os.environ["PATH"]])}


def run_page(name, text, scratch):
    folder, log = scratch / "page", scratch / "output"
    left_out = shutil.ignore_patterns("__pycache__", ".*")
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=left_out)
    with ExitStack() as stack:
        output = stack.enter_context(log.open("ab"))
        where = {"cwd": folder, "env": environment(scratch / "bin"), "stderr": output}
        python = None
        for block in blocks_of(text):
            output.truncate(0)
            problem = None
            match block.language, *block.options:
                case ("text",):
                    pass
                case (_, "file"):
                    write_tree(folder, {block.options["file"]: block.body})
                case (_, "test"):
                    test = block.options["test"]
                    if (block.language, test) != ("sh", "bench") and not exists(test):
                        problem = f"there is no test {test}"
                case ("sh",) | ("sh", "exit"):
                    words, wanted = ["bash", "-ec", block.body], int(block.options.get("exit", 0))
                    status = subprocess.call(
                        words, stdin=subprocess.DEVNULL, stdout=output, **where
                    )
                    if status != wanted:
                        problem = f"exit status {status}, not {wanted}"
                case ("python",):
                    python = python or stack.enter_context(start_python(where))
                    order = name, "\n" * block.line + block.body
                    print(ascii(order), file=python.stdin, flush=True)
                    if not python.stdout.readline():
                        problem = "the block raised an error"
                case _:
                    problem = "unknown kind of code fence"
            if problem:
                said = log.read_text(errors="replace")[-4000:]
                pytest.fail(f"{name}:{block.line}: {problem}\n{block.body}\n{said}", pytrace=False)


def start_python(where):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-uc", INTERPRETER], text=True, **pipes, **where)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_on_the_page_works(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    if any(re.search("np[mx] ", it.body) and "test" not in it.options for it in blocks_of(text)):
        require(shutil.which("npx"), "Node.js")
    run_page(page.name, text, tmp_path)


def test_blocks_share_a_folder_and_a_namespace(tmp_path):
    blocks = [
        "json file=in/a.json\n1",
        "python\nnumber = int(open('in/a.json').read())",
        "sh exit=4\ntest -d examples; echo 2 > b; exit 4",
        "text\nfalse",
        "sh test=tests/test_docs.py::test_blocks_share_a_folder_and_a_namespace\nfalse",
        "python\nprint(number + int(open('b').read()), file=open('sum', 'w'), flush=True)",
    ]
    run_page("page", "".join(f"```{block}\n```\n" for block in blocks), tmp_path)
    assert (tmp_path / "page/sum").read_text() == "3\n"


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        ("```sh\nfalse\ntrue\n```", "exit status 1, not 0"),
        ("1. item\n   ```sh exit=1\n   true\n   ```", "page:2: exit status 0, not 1"),
        ("```python\nassert 1 == 2\n```", "AssertionError"),
        ("```python\nraise SystemExit(0)\n```", "raised an error"),
        ("```sh test=tests/test_docs.py::test_nothing\n```", "there is no test"),
        ("```json\n{}\n```", "unknown kind"),
        ("```\ntrue\n```", "unknown kind"),
        ("~~~sh skip\ntrue\n~~~", "unknown kind"),
        ("```sh\ntrue", "never closed"),
    ],
)
def test_a_broken_page_fails(tmp_path, page, problem):
    with pytest.raises(pytest.fail.Exception, match=problem):
        run_page("page", page, tmp_path)


def test_every_file_that_the_architecture_page_names_exists():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", page))
    roots = [ROOT, *(ROOT / "python/adlc" / part for part in ("", "engine", "gauntlet"))]
    assert len(named) > 30
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []


def texts():
    return {page: page.read_text(encoding="utf-8") for page in PAGES}


def test_the_manual_stays_short_enough_to_read():
    assert len([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]) <= MAX_PAGES
    assert sum(len(text.split()) for text in texts().values()) <= MAX_WORDS


def test_the_generated_tables_are_current():
    made = make_tables.blocks()
    for text in texts().values():
        assert text == make_tables.filled(text, made), "run docs/make_tables.py"
    manual = "".join(texts().values())
    assert [name for name in made if f"<!-- {name} -->\n{made[name]}\n" not in manual] == []


def test_the_manual_shows_every_public_name():
    shown = set(re.findall(r"[`.@](\w+)", "".join(texts().values())))
    assert {*adlc.__all__, *gauntlet.__all__, *pytest_plugin.__all__} - shown == set()


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), link
