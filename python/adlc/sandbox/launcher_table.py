"""How the programs that people start servers with read their own arguments."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal


@dataclass(frozen=True)
class Launcher:
    """A launcher's grammar. Each option field is a list with spaces between.

    `then` is what follows the options: a script, a package (or a program in one), a whole
    command, a duration and then a command, or the name of a task in one of its `manifests`.
    """

    then: Literal["script", "package", "command", "duration", "task"]
    family: Literal["python", "node", "uv", "shell", "env", "other"] = "other"
    verbs: str = ""  # words such as `run` that may stand among the options
    valued: str = ""  # options with a value, which is a path only when it is written like one
    paths: str = ""  # options whose value is always a path
    inline: str = ""  # options whose value is code
    entry: str = ""  # options whose value takes the script's place
    moves: str = ""  # options that change folder
    manifests: str = ""  # the files that list its tasks
    locates: str = ""  # the words that tell it their folder, `{}`; with none, it starts there


_UV_RUN = Launcher(
    "command",
    "uv",
    verbs="run",
    valued="--extra --no-extra --group --no-group --only-group --no-editable-package -w --with "
    "--package --python-platform --index --default-index -i --index-url --extra-index-url "
    "--index-strategy --keyring-provider -P --upgrade-package --upgrade-group --resolution "
    "--prerelease --prerelease-package --fork-strategy --exclude-newer --exclude-newer-package "
    "--no-sources-package --reinstall-package --link-mode -C --config-setting "
    "--config-settings-package --no-build-isolation-package --no-build-package "
    "--no-binary-package --refresh-package -p --python --python-preference --color "
    "--allow-insecure-host --from --torch-backend",
    paths="--env-file --with-editable --with-requirements -f --find-links --cache-dir --project "
    "--config-file -c --constraints -b --build-constraints --overrides",
    entry="-m --module",
    moves="--directory",
)
_UVX = replace(_UV_RUN, then="package", family="other", verbs="tool run", entry="")
_NPX = Launcher(
    "package",
    "node",
    verbs="exec x dlx",
    valued="-p --package --registry --loglevel -w --workspace --node-options",
    paths="--cache --userconfig",
    inline="-c --call",
    moves="--prefix -C --dir --cwd",
)
_NODE = Launcher(
    "script",
    "node",
    verbs="run",
    valued="-r --require --import --loader --experimental-loader -C --conditions --title "
    "--disable-warning --input-type --preload",
    paths="--env-file --env-file-if-exists --tsconfig -P --project",
    inline="-e --eval -p --print",
    moves="--cwd",
)
_NPM = replace(_NPX, then="task", verbs="run run-script", inline="", manifests="package.json")
_NODE_TASK = replace(_NODE, then="task", verbs="", inline="--run", manifests="package.json")
_DENO_TASK = Launcher(
    "task",
    verbs="task",
    valued="-f --filter",
    paths="-c --config",
    moves="--cwd",
    manifests="deno.json deno.jsonc package.json",
    locates="--cwd={}",
)
_SCRIPT_RUNNER = Launcher(
    "script",
    verbs="run",
    valued="-t --transport --host -p --port --path -l --log-level --with --python",
    paths="--project --with-requirements",
)
_RUN = Launcher("command", verbs="run", valued="-n --name -e --environment", paths="-p --prefix")

_BY_NAME = {
    r"(python|pypy)[\d.]*t?": Launcher(
        "script", "python", valued="-W -X --check-hash-based-pycs", inline="-c", entry="-m"
    ),
    r"node|nodejs|tsx|ts-node|ts-node-esm": _NODE,
    r"bun": replace(_NODE, manifests="package.json", locates="--cwd={}"),
    r"npx|bunx|pnpx": _NPX,
    r"npm": replace(_NPM, locates="--prefix {}"),
    r"pnpm": replace(_NPM, locates="--dir {}"),
    r"yarn": replace(_NPM, locates="--cwd {}"),
    r"g?make": Launcher(
        "task",
        paths="-f --file",
        moves="-C --directory",
        manifests="GNUmakefile makefile Makefile",
    ),
    r"just": Launcher("task", paths="-f --justfile", manifests="justfile Justfile .justfile"),
    r"uv": _UV_RUN,
    r"uvx": _UVX,
    r"pipx": Launcher("package", verbs="run", valued="--spec --python --pip-args -i --index-url"),
    r"mcp|fastmcp": _SCRIPT_RUNNER,
    r"uvicorn|hypercorn|gunicorn": Launcher(
        "package", "python", valued="--host --port -b --bind -k -w --workers", paths="--app-dir"
    ),
    r"deno": Launcher("script", verbs="run serve", paths="-c --config --import-map --lock --cert"),
    r"java": Launcher("script", paths="-cp -classpath --class-path -p --module-path", entry="-jar"),
    r"dotnet": Launcher("script", verbs="exec run", valued="-c --configuration", paths="--project"),
    r"(ruby|perl|php|lua|Rscript)[\d.]*": Launcher("script", valued="-d", paths="-I", inline="-e"),
    r"(ba|da|z|k|a)?sh": Launcher("script", "shell", valued="-o -O", inline="-c"),
    r"env": Launcher("command", "env", valued="-u --unset", moves="-C --chdir"),
    r"nice|nohup|setsid|exec|xvfb-run": Launcher("command", valued="-n"),
    r"stdbuf": Launcher("command", valued="-i -o -e"),
    r"timeout": Launcher("duration", valued="-k --kill-after -s --signal"),
    r"poetry|pdm|pipenv|hatch|pixi|conda|mamba|micromamba": _RUN,
}

# These ask a daemon or another machine to start the server, which no sandbox here can reach.
_ELSEWHERE = re.compile(
    r"docker|docker-compose|podman|podman-compose|nerdctl|finch|kubectl|lxc|incus|ssh|systemd-run"
)


def launcher_named(name: str, following: list[str]) -> Launcher | None:
    """The grammar of the program `name`, which for some depends on the words that follow."""
    verb = next((word for word in following if word in ("run", "tool", "exec", "x", "dlx")), None)
    if name == "uv" and verb == "tool":
        return _UVX
    if name in ("npm", "pnpm", "yarn", "bun") and verb in ("exec", "x", "dlx"):
        return _NPX
    options = [word.partition("=")[0] for word in takewhile(lambda w: w[:1] == "-", following)]
    if name == "deno" and following[len(options) :][:1] == ["task"]:
        return _DENO_TASK
    if name in ("node", "nodejs") and "--run" in options:
        return _NODE_TASK
    if name in ("mcp", "fastmcp") and verb != "run":
        return None
    return next((kind for names, kind in _BY_NAME.items() if re.fullmatch(names, name)), None)


def runs_elsewhere(name: str) -> bool:
    return _ELSEWHERE.fullmatch(name) is not None
