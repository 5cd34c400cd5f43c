import os
import shlex

import pytest

from adlc.model.errors import InputError, ServerError
from adlc.sandbox.command import Command
from tests.support import write_tree

PROGRAMS = "server python node npx npm uv uvx java deno docker sh timeout mcp bun pnpm make just"


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """Parse a line typed in a project. `@` stands for the project, and every program exists."""
    project = tmp_path / "project"
    files = "server.py dist/index.js src/index.ts app.jar x/setup.py data/a.db .env test/a mcp/a"
    programs = [*(f"bin/{name}" for name in PROGRAMS.split()), "project/run"]
    write_tree(project, dict.fromkeys(files.split(), ""))
    write_tree(tmp_path, {**dict.fromkeys(programs, "#!/bin/sh\n"), "home/notes/a": ""})
    for name in programs:
        (tmp_path / name).chmod(0o755)
    (project / "python").symlink_to(tmp_path / "bin/python")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def parse(line, cwd=None, **env):
        words = shlex.split(line.replace("@/", f"{project}/"))
        return Command.parse(words, env=env, cwd=cwd, project=project)

    parse.project = project
    parse.shown = lambda command: (
        " ".join(command.words).replace(f"{tmp_path}/bin/", "").replace(str(project), "@")
    )
    return parse


@pytest.mark.parametrize(
    ("typed", "started"),
    [
        ("./run {workspace}", "@/run {workspace}"),
        ("./python server.py", "@/python @/server.py"),
        ("python -u -X dev server.py -v", "python -u -X dev @/server.py -v"),
        ("python -um test", "python -um test"),
        ("python -mtest", "python -mtest"),
        ("python x", "python @/x"),
        ("python ../project/server.py", "python @/server.py"),
        ("python missing.py", "python @/missing.py"),
        ("python {project}/server.py {project}/data", "python @/server.py @/data"),
        ("node dist/index.js", "node @/dist/index.js"),
        (
            "node --env-file=.env -r dotenv/config dist",
            "node --env-file=@/.env -r dotenv/config @/dist",
        ),
        ("node --import ./src/index.ts dist/index", "node --import @/src/index.ts @/dist/index"),
        ("npx -y @scope/node {workspace}", "npx -y @scope/node {workspace}"),
        ("npx -y test", "npx -y test"),
        ("npx -y chart.js", "npx -y chart.js"),
        ("npx -y tsx@4 src/index.ts", "npx -y tsx@4 @/src/index.ts"),
        ("npm exec -- tsx src/index.ts", "npm exec -- tsx @/src/index.ts"),
        ("uvx --from ./x[cli] test", "uvx --from @/x[cli] test"),
        (
            "uvx --from git+https://example.invalid/a b",
            "uvx --from git+https://example.invalid/a b",
        ),
        ("uv tool run --from . test", "uv tool run --from @ test"),
        ("uv run server.py", "uv run --project @ @/server.py"),
        (
            "uv run --with mcp mcp run server.py:app",
            "uv run --project @ --with mcp mcp run @/server.py:app",
        ),
        ("uv --directory x run setup.py", "uv run --project @/x @/x/setup.py"),
        ("uv run --directory={project}/x setup.py", "uv run --project @/x @/x/setup.py"),
        ("uv run --project x server.py", "uv run --project @/x @/server.py"),
        ("java -Dapp.dir=a/b -jar app.jar", "java -Dapp.dir=a/b -jar @/app.jar"),
        ("java -cp app.jar:x Main", "java -cp @/app.jar:@/x Main"),
        ("deno run -A src/index.ts", "deno run -A @/src/index.ts"),
        ("timeout 5 env A=b node dist/index.js", "timeout 5 node @/dist/index.js"),
        ("server run server.py", "server run @/server.py"),
        ("server --path /mcp --log /dev/null new.db", "server --path /mcp --log /dev/null new.db"),
        ("server http://localhost/tmp {a} {}", "server http://localhost/tmp {a} {}"),
        ("server sqlite:///{workspace}/a.db", "server sqlite:///{workspace}/a.db"),
        ("sh -c 'python @/server.py 2>/dev/null'", "sh -c python @/server.py 2>/dev/null"),
        ("sh -c 'node \"$0\"' @/dist/index.js a", 'sh -c node "$0" @/dist/index.js a'),
        ("sh -c 'node \"$@\"' sh dist/index.js", 'sh -c node "$@" sh @/dist/index.js'),
        ("server --executable-path /bin/sh", "server --executable-path /bin/sh"),
        ("server --browser=./run", "server --browser=@/run"),
        ("docker run -v {workspace}:/tmp i /tmp", "docker run -v {workspace}:/tmp i /tmp"),
    ],
)
def test_only_the_words_that_start_the_server_become_absolute(parse, typed, started):
    assert parse.shown(parse(typed)) == started


@pytest.mark.parametrize(
    "line",
    [
        *(f"server {word}" for word in (".", "..", "~", "/", "~/notes", "data", "data/a.db")),
        "server @/data/new/new.db",
        "server --root=.",
        "server --root=data",
        "server -d./data",
        "server --roots {workspace},@/data",
        "server --roots {workspace}:~/notes",
        "server file://@/data",
        "server --db=sqlite:///data/a.db",
        """server '{"root": "@/data"}'""",
        "mcp data",
        "python server.py .",
        "python -m test .",
        "npx -y pkg .",
        "uvx pkg --repository .",
        "uv run --directory x setup.py setup.py",
        "env ROOT=. server",
        "env DATA_DIR=data server",
        "sh -c 'server .'",
        "sh -c 'server \"$0\"' @/data/a.db",
        'sh -c \'node "$1" "$0"\' @/data dist/index.js',
        "server --open run",
        "server --roots ./run,./data",
        "docker run -v ./run:/run image",
        "sh -c 'cd @/data; server'",
        "docker run -v ./data:/data image",
        "docker run --mount=type=bind,src=@/data,dst=/data image",
    ],
)
def test_a_real_path_is_refused_with_the_ways_out(parse, line):
    with pytest.raises(InputError, match=r"real path.*\{workspace\}.*--fixture.*\{project\}"):
        parse(line)


def test_a_program_of_the_users_is_readable_and_watched_like_any_real_path(parse):
    assert parse("server --shell /bin/sh --browser ./run").real_paths == (f"{parse.project}/run",)


def test_variables_may_name_programs_and_code_but_not_data(parse):
    command = parse("python -m pkg", NODE_ENV="test", TOOL="./run", PYTHONPATH="x")
    assert command.env["PYTHONPATH"] == f"{parse.project}:{parse.project}/x"
    with pytest.raises(InputError, match="MEMORY_FILE"):
        parse("server", MEMORY_FILE="~/memory.json")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nothing", "not found on PATH"),
        ("server.py", r"write \./server\.py"),
        ("./server.py", "not executable"),
        ("./data", "is a folder"),
        ("'node dist'", "separate words"),
    ],
)
def test_a_program_that_cannot_start_is_named(parse, line, message):
    with pytest.raises(ServerError, match=message):
        parse(line)


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ("", {}, "empty"),
        ("env A=b", {}, "no program"),
        ("server a\0b", {}, "NUL"),
        ("server \ud800", {}, "not valid text"),
        ("server", {"A=B": ""}, "name of an environment variable"),
        ("server", {"cwd": "missing"}, "not a folder"),
        ("uv --directory missing run a", {}, "not a folder"),
    ],
)
def test_a_malformed_command_is_an_input_error(parse, line, options, message):
    with pytest.raises(InputError, match=message):
        parse(line, **options)


def test_placeholders_are_found_in_words_and_variables(parse):
    command = parse("env A={postgres} server --at={port}", cwd="{workspace}/a")
    assert [command.uses(name) for name in ("postgres", "port", "workspace")] == [True, True, False]
    assert parse("server", ROOT="{workspace}").uses("workspace")


def test_a_script_is_found_from_the_folder_given_as_cwd(parse):
    command = parse("node index.js", cwd="dist")
    assert (parse.shown(command), command.cwd) == ("node @/dist/index.js", f"{parse.project}/dist")


@pytest.mark.parametrize("line", ["docker run i", "timeout 9 docker run i", "sh -c 'docker run i'"])
def test_containers_escape_confinement(parse, line):
    assert parse(line).escapes_confinement
    assert not parse("server docker").escapes_confinement


def test_a_package_script_comes_with_a_warning(parse):
    (parse.project / "package.json").write_text("{}")
    command = parse("npm run test")
    assert parse.shown(command) == "npm --prefix @ run test"
    assert "not in the workspace" in command.notes[0]
    assert not command.starts_in_workspace
    assert parse("node dist").starts_in_workspace


@pytest.mark.parametrize(
    ("typed", "started", "cwd"),
    [
        ("bun run start", "bun --cwd=@ run start", None),
        ("bun --silent start {workspace}", "bun --cwd=@ --silent start {workspace}", None),
        ("bun run --cwd dist test", "bun --cwd=@ run test", None),
        ("deno task start", "deno task --cwd=@ start", None),
        ("deno -q task --cwd x start", "deno -q task --cwd=@/x start", None),
        ("pnpm start", "pnpm --dir @ start", None),
        ("node --run test", "node --run test", ""),
        ("node --run=test -- {workspace}", "node --run=test -- {workspace}", ""),
        ("make -s -C x", "make -s", "x"),
        ("just test", "just test", ""),
    ],
)
def test_a_task_runs_in_the_folder_that_defines_it(parse, typed, started, cwd):
    manifest = '{"scripts": {"start": "", "test": ""}}'
    write_tree(parse.project, {"package.json": manifest, "x/deno.jsonc": "{}"})
    write_tree(parse.project, {"x/Makefile": "", "justfile": ""})
    command = parse(typed)
    assert parse.shown(command) == started
    assert command.cwd == (None if cwd is None else str(parse.project / cwd))
    assert not command.starts_in_workspace


@pytest.mark.parametrize("line", ["bun run src/index.ts", "bun src/index.ts", "node dist --run"])
def test_a_file_beside_package_scripts_is_no_task(parse, line):
    write_tree(parse.project, {"package.json": '{"scripts": {"start": "", "dist": ""}}'})
    assert parse(line).starts_in_workspace


def test_a_very_long_word_is_no_path(parse):
    word = os.sep.join(["a" * 300] * 100)
    assert parse(f"server {word}").words[1] == word
