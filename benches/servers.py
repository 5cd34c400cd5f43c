"""Pinned third-party MCP servers, installed on demand, each version in a folder of its own.

    python -m benches.servers [NAME[@VERSION] ...]

installs them (all, by default) and prints the words that follow `adlc test` for each.
"""

import fcntl
import hashlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

CACHE = Path(__file__).resolve().parent.parent / ".cache" / "servers"

Registry = Literal["npm", "pypi", "conda"]


@dataclass(frozen=True)
class Server:
    registry: Registry
    package: str
    program: str  # a script in the npm package, or the PyPI package's executable
    arguments: str
    versions: Mapping[str, Sequence[str]]  # oldest first, each with what it needs beside it
    env: Mapping[str, str] = field(default_factory=dict)
    needs: Sequence[str] = ()  # programs from conda-forge
    files: Mapping[str, str] = field(default_factory=dict)  # to be written where adlc is run
    options: Sequence[str] = ()  # of adlc's, without which it cannot work
    builds: Sequence[str] = ()  # npm packages whose native code it needs, compiled here


_OLD_GIT = ("mcp<2", "gitpython==3.1.45")
_READ_ONLY_DBHUB = """
[[sources]]
id = "sample"
dsn = "sqlite://${DATABASE}"

[[tools]]
name = "execute_sql"
source = "sample"
readonly = true
"""

_NODE = ("nodejs=24",)
_GOOGLE_CLIENT = '{"installed": {"client_id": "sample", "client_secret": "sample"}}'
_GOOGLE_DESKTOP_CLIENT = _GOOGLE_CLIENT.replace("}}", ', "redirect_uris": ["http://localhost"]}}')
_GOOGLE_TOKENS = '{"access_token": "sample", "refresh_token": "sample"}'
_ESLINT = 'export default [{rules: {"no-unused-vars": "error", semi: "error"}}];\n'


def _npm(package: str, version: str, program: str, arguments: str = "", **more: Any) -> Server:
    return Server("npm", package, program, arguments, {version: ()}, needs=_NODE, **more)


SERVERS = {
    "filesystem": Server(
        "npm",
        "@modelcontextprotocol/server-filesystem",
        "dist/index.js",
        "{workspace}",
        {
            **dict.fromkeys(["2025.3.28", "2025.7.1"], ("zod@3",)),
            **dict.fromkeys(["2026.1.14", "2026.7.10", "2026.8.31", "2.0.1", "2.3.0"], ()),
        },
    ),
    "git": Server(
        "pypi",
        "mcp-server-git",
        "mcp-server-git",
        "-r {workspace}",
        {
            **dict.fromkeys(
                ["2025.7.1", "2025.9.25", "2025.11.25", "2025.12.18", "2026.1.14"], _OLD_GIT
            ),
            "2026.10.19": (),
        },
    ),
    "memory": Server(
        "npm",
        "@modelcontextprotocol/server-memory",
        "dist/index.js",
        "",
        {"2025.9.25": (), "2026.7.4": (), "2026.8.31": ()},
        {"MEMORY_FILE_PATH": "{workspace}/memory.jsonl"},
    ),
    "sqlite": Server(
        "pypi",
        "mcp-server-sqlite",
        "mcp-server-sqlite",
        "--db-path {workspace}/sample.db",
        {"2025.4.25": ("mcp<2",)},
    ),
    "excel": Server(
        "pypi",
        "excel-mcp-server",
        "excel-mcp-server",
        "stdio --allow-dir {workspace}",
        {"2.2.2": ()},
    ),
    "postgres": Server(
        "npm", "@modelcontextprotocol/server-postgres", "dist/index.js", "{postgres}", {"0.6.2": ()}
    ),
    "postgres-zed": Server(
        "npm",
        "@zeddotdev/postgres-context-server",
        "index.mjs",
        "",
        {"0.1.7": ()},
        {"DATABASE_URL": "{postgres}"},
    ),
    "text-editor": Server("pypi", "mcp-text-editor", "mcp-text-editor", "", {"1.0.2": ("mcp<2",)}),
    "vault": Server(
        "npm", "@bitbonsai/mcpvault", "dist/server.js", "{workspace}", {"0.11.0": (), "0.16.0": ()}
    ),
    "shell": Server(
        "pypi",
        "mcp-shell-server",
        "mcp-shell-server",
        "",
        dict.fromkeys(["1.0.3", "1.0.4"], ("mcp<2",)),
        {"ALLOW_COMMANDS": "echo,ls,cat,find"},
    ),
    "dbhub": Server(
        "npm",
        "@bytebase/dbhub",
        "dist/index.js",
        "--transport stdio --config {project}/dbhub.toml",
        {"0.22.3": (), "0.24.0": ()},
        {"DATABASE": "{workspace}/sample.db"},
        needs=("nodejs=24",),
        files={"dbhub.toml": _READ_ONLY_DBHUB},
    ),
    "git-cyanheads": Server(
        "npm",
        "@cyanheads/git-mcp-server",
        "dist/index.js",
        "",
        {"2.15.3": ()},
        {"GIT_BASE_DIR": "{workspace}", "MCP_TRANSPORT_TYPE": "stdio"},
    ),
    "powerpoint": Server(
        "pypi", "office-powerpoint-mcp-server", "ppt_mcp_server", "", {"2.0.7": ("mcp<2",)}
    ),
    "pandoc": Server("pypi", "mcp-pandoc", "mcp-pandoc", "", {"0.11.1": ()}, needs=("pandoc",)),
    "redis": Server("pypi", "redis-mcp-server", "redis-mcp-server", "", {"0.5.1": ()}),
    "desktop-commander": Server(
        "npm", "@wonderwhy-er/desktop-commander", "dist/index.js", "", {"0.2.52": ()}
    ),
    "task-master": Server("npm", "task-master-ai", "dist/mcp-server.js", "", {"0.43.1": ()}),
    "word": Server("pypi", "office-word-mcp-server", "word_mcp_server", "", {"1.1.11": ()}),
    "shrimp": Server(
        "npm",
        "mcp-shrimp-task-manager",
        "dist/index.js",
        "",
        {"1.0.21": ()},
        {"DATA_DIR": "{workspace}"},
    ),
    "pdf-reader": Server(
        "npm", "@sylphx/pdf-reader-mcp", "dist/index.js", "", {"2.4.0": ()}, needs=("nodejs=24",)
    ),
    "duckdb": Server(
        "pypi",
        "mcp-server-motherduck",
        "mcp-server-motherduck",
        "--db-path {workspace}/data.duckdb --read-write",
        {"1.1.0": ()},
    ),
    "firecrawl": Server(
        "npm",
        "firecrawl-mcp",
        "dist/index.js",
        "",
        {"3.26.0": ()},
        {"FIRECRAWL_API_KEY": "{secret}"},
        needs=("nodejs=24",),
    ),
    "repomix": Server(
        "npm", "repomix", "bin/repomix.cjs", "--mcp", {"1.19.0": ()}, needs=("nodejs=24",)
    ),
    "figma": Server(
        "npm",
        "figma-developer-mcp",
        "dist/bin.js",
        "--stdio",
        {"0.13.2": ()},
        {"FIGMA_API_KEY": "{secret}"},
        needs=("nodejs=24",),
    ),
    "excel-go": Server("npm", "@negokaz/excel-mcp-server", "dist/launcher.js", "", {"0.12.0": ()}),
    "cli": Server(
        "pypi",
        "cli-mcp-server",
        "cli-mcp-server",
        "",
        {"0.2.5": ("mcp<2",)},
        {"ALLOWED_DIR": "{workspace}", "ALLOWED_COMMANDS": "ls,cat,pwd,echo"},
    ),
    "chroma": Server(
        "pypi",
        "chroma-mcp",
        "chroma-mcp",
        "--client-type persistent --data-dir {workspace}/chroma",
        {"0.2.6": ("pydantic<2.12",)},
    ),
    "docx": Server("pypi", "docx-creator-mcp", "docx-creator-mcp", "", {"0.1.0": ("mcp<2",)}),
    "github": Server(
        "npm",
        "@modelcontextprotocol/server-github",
        "dist/index.js",
        "",
        {"2025.4.8": ()},
        {"GITHUB_PERSONAL_ACCESS_TOKEN": "{secret}"},
    ),
    "gitlab": Server(
        "npm",
        "@zereight/mcp-gitlab",
        "build/index.js",
        "",
        {"2.0.36": (), "2.1.64": ()},
        {"GITLAB_PERSONAL_ACCESS_TOKEN": "{secret}", "USE_PIPELINE": "true"},
    ),
    "notion": Server(
        "npm",
        "@notionhq/notion-mcp-server",
        "bin/cli.mjs",
        "",
        {"2.5.2": ()},
        {"NOTION_TOKEN": "{secret}"},
    ),
    "slack": Server(
        "npm",
        "@modelcontextprotocol/server-slack",
        "dist/index.js",
        "",
        {"2025.4.25": ()},
        {"SLACK_BOT_TOKEN": "{secret}", "SLACK_TEAM_ID": "T0000000"},
    ),
    "fetch": Server("pypi", "mcp-server-fetch", "mcp-server-fetch", "", {"2026.10.24": ()}),
    "airtable": Server(
        "npm",
        "airtable-mcp-server",
        "dist/main.js",
        "",
        {"1.14.0": ()},
        {"AIRTABLE_API_KEY": "{secret}"},
    ),
    "hubspot": Server(
        "npm",
        "@hubspot/mcp-server",
        "dist/index.js",
        "",
        {"0.4.0": ()},
        {"PRIVATE_APP_ACCESS_TOKEN": "{secret}"},
    ),
    "atlassian": Server(
        "pypi",
        "mcp-atlassian",
        "mcp-atlassian",
        "",
        {"0.23.1": ()},
        {
            "JIRA_URL": "https://sample.atlassian.net",
            "JIRA_USERNAME": "me@example.invalid",
            "JIRA_API_TOKEN": "{secret}",
        },
    ),
    "grafana": Server(
        "pypi",
        "mcp-grafana",
        "mcp-grafana",
        "",
        {"2.1.1": ()},
        {"GRAFANA_URL": "https://grafana.invalid", "GRAFANA_SERVICE_ACCOUNT_TOKEN": "{secret}"},
    ),
    "aws-docs": Server(
        "pypi",
        "awslabs.aws-documentation-mcp-server",
        "awslabs.aws-documentation-mcp-server",
        "",
        {"1.2.3": ()},
    ),
    "playwright": _npm(
        "@playwright/mcp",
        "0.0.83",
        "cli.js",
        "--headless --no-sandbox --executable-path /usr/bin/chromium",
    ),
    "context7": _npm(
        "@upstash/context7-mcp", "4.1.1", "dist/index.js", env={"CONTEXT7_API_KEY": "{secret}"}
    ),
    "thinking": _npm(
        "@modelcontextprotocol/server-sequential-thinking", "2026.8.31", "dist/index.js"
    ),
    "azure-devops": _npm(
        "@azure-devops/mcp",
        "2.10.0",
        "dist/index.js",
        "contoso --authentication envvar",
        env={"ADO_MCP_AUTH_TOKEN": "{secret}"},
        builds=("keytar",),  # with a C++ compiler and Debian's libsecret-1-dev
    ),
    "supabase": _npm(
        "@supabase/mcp-server-supabase",
        "0.13.0",
        "dist/cli.js",
        env={"SUPABASE_ACCESS_TOKEN": "{secret}"},
    ),
    "everything": _npm("@modelcontextprotocol/server-everything", "2026.8.31", "dist/index.js"),
    "gmail": _npm(
        "@gongrzhe/server-gmail-autoauth-mcp",
        "1.1.11",
        "dist/index.js",
        files={
            "home/.gmail-mcp/gcp-oauth.keys.json": _GOOGLE_CLIENT,
            "home/.gmail-mcp/credentials.json": _GOOGLE_TOKENS,
        },
        options=("--home=home",),
    ),
    "n8n": _npm(
        "n8n-mcp",
        "2.87.0",
        "dist/mcp/stdio-wrapper.js",
        env={"MCP_MODE": "stdio", "N8N_API_URL": "https://n8n.invalid", "N8N_API_KEY": "{secret}"},
    ),
    "mongodb": _npm(
        "mongodb-mcp-server",
        "3.0.4",
        "dist/esm/index.js",
        env={"MDB_MCP_CONNECTION_STRING": "mongodb://localhost:27017/myDatabase"},
    ),
    "stripe": _npm(
        "@stripe/mcp", "0.3.3", "dist/index.js", env={"STRIPE_SECRET_KEY": "sk_test_{secret}"}
    ),
    "sentry": _npm(
        "@sentry/mcp-server", "0.39.0", "dist/index.js", env={"SENTRY_ACCESS_TOKEN": "{secret}"}
    ),
    "eslint": _npm(
        "@eslint/mcp",
        "0.3.13",
        "src/mcp-cli.js",
        files={"fixture/eslint.config.mjs": _ESLINT, "fixture/sample.js": "var unused = 1\n"},
        options=("--fixture=fixture",),
    ),
    "kubernetes": _npm("mcp-server-kubernetes", "4.1.7", "dist/index.js"),
    "qdrant": Server(
        "pypi",
        "mcp-server-qdrant",
        "mcp-server-qdrant",
        "",
        {"0.8.1": ()},
        {"QDRANT_LOCAL_PATH": "{workspace}/qdrant", "COLLECTION_NAME": "notes"},
    ),
    "aws-api": Server(
        "pypi",
        "awslabs.aws-api-mcp-server",
        "awslabs.aws-api-mcp-server",
        "",
        {"1.5.6": ()},
        {
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "sample",
            "AWS_SECRET_ACCESS_KEY": "{secret}",
            "AWS_EC2_METADATA_DISABLED": "true",
        },
    ),
    "duckdb-ktanaka": Server(
        "pypi",
        "mcp-server-duckdb",
        "mcp-server-duckdb",
        "--db-path {workspace}/data.duckdb",
        {"1.1.0": ("mcp<2",)},
    ),
    "flightradar": _npm(
        "flightradar-mcp-server",
        "0.1.2",
        "build/index.js",
        env={"AVIATIONSTACK_API_KEY": "{secret}"},
    ),
    "metabase": _npm(
        "@cognitionai/metabase-mcp-server",
        "2.2.0",
        "dist/server.js",
        env={"METABASE_URL": "https://metabase.invalid", "METABASE_API_KEY": "{secret}"},
    ),
    "gdrive": _npm(
        "@isaacphi/mcp-gdrive",
        "0.2.0",
        "dist/index.js",
        env={"CLIENT_ID": "sample", "CLIENT_SECRET": "{secret}", "GDRIVE_CREDS_DIR": "{workspace}"},
        files={"fixture/gcp-oauth.keys.json": _GOOGLE_DESKTOP_CLIENT},
        options=("--fixture=fixture",),
    ),
    "chakra": _npm(
        "@chakra-ui/react-mcp", "2.1.1", "dist/stdio.js", env={"CHAKRA_PRO_API_KEY": "{secret}"}
    ),
    "argocd": _npm(
        "argocd-mcp",
        "0.9.0",
        "dist/index.js",
        "stdio",
        env={"ARGOCD_BASE_URL": "https://argocd.invalid", "ARGOCD_API_TOKEN": "{secret}"},
    ),
    "variflight": _npm(
        "@variflight-ai/variflight-mcp",
        "1.0.3",
        "dist/index.js",
        env={"VARIFLIGHT_API_KEY": "{secret}"},
    ),
    "reddit": _npm("reddit-mcp-buddy", "1.1.14", "dist/cli.js"),
    "google-workspace": _npm(
        "@dguido/google-workspace-mcp",
        "3.4.4",
        "dist/index.js",
        env={
            "GOOGLE_CLIENT_ID": "sample.apps.googleusercontent.com",
            "GOOGLE_CLIENT_SECRET": "{secret}",
            "GOOGLE_WORKSPACE_SERVICES": "drive,gmail,calendar",
        },
    ),
    "azure-tiberriver": _npm(
        "@tiberriver256/mcp-server-azure-devops",
        "0.1.48",
        "dist/index.js",
        env={
            "AZURE_DEVOPS_ORG_URL": "https://dev.azure.com/sample",
            "AZURE_DEVOPS_AUTH_METHOD": "pat",
            "AZURE_DEVOPS_PAT": "{secret}",
            "AZURE_DEVOPS_DEFAULT_PROJECT": "sample",
        },
    ),
    "brave": _npm(
        "mcp-server-brave-search", "1.0.0", "build/index.js", env={"BRAVE_API_KEY": "{secret}"}
    ),
}


def command(name: str, version: str | None = None) -> list[str]:
    """The words that follow `adlc test` for a server, by default its latest pinned version."""
    server = SERVERS[name]
    version = version or list(server.versions)[-1]
    beside = server.versions.get(version, ())
    env, programs = dict(server.env), server.needs and install("conda", *server.needs) / "bin"
    if programs:
        env["PATH"] = f"{programs}:/usr/bin:/bin"
    if server.registry == "npm":
        folder = install("npm", f"{server.package}@{version}", *beside)
        node = shutil.which("node", path=programs) if programs else None
        for package in server.builds:
            _build(folder / "node_modules" / package, node or "node")
        program = [node or "node", str(folder / "node_modules" / server.package / server.program)]
    else:
        folder = install("pypi", f"{server.package}=={version}", *beside)
        program = [str(folder / "bin" / server.program)]
    options = [word for key, value in env.items() for word in ("--env", f"{key}={value}")]
    return [*server.options, *options, "--", *program, *server.arguments.split()]


def offline(words: Sequence[str]) -> list[str]:
    """`words`, to be run with no network but a loopback of their own where bubblewrap can."""
    from adlc.sandbox.confinement import named

    prefix = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--"]
    return [*([] if named("bubblewrap").obstacle() else prefix), *words]


def install(registry: Registry, *requirements: str) -> Path:
    """The folder that holds these packages: an npm prefix, or an environment."""
    digest = hashlib.sha256(" ".join((registry, *requirements)).encode()).hexdigest()[:8]
    name = re.sub(r"[^\w.]+", "-", requirements[0].rpartition("/")[2])
    folder = CACHE / f"{name}-{digest}"
    # A virtual environment cannot be moved into place, so a mark written last says it is whole.
    whole = folder / ".installed"
    if whole.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not whole.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for step in _steps(registry, str(folder), requirements):
                _run(step, folder)
            whole.touch()
    return folder


def _build(package: Path, node: str) -> None:
    """Against the headers beside `node`, since neither they nor a binary can be downloaded."""
    prefix = Path(shutil.which(node) or node).resolve().parents[1]
    gyp = prefix / "lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js"
    with open(package / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(package.glob("build/Release/*.node")):
            _run([node, str(gyp), "rebuild", f"--nodedir={prefix}"], package)


def _run(step: Sequence[str], folder: Path) -> None:
    done = subprocess.run(step, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{shlex.join(step)} failed:\n{done.stderr[-2000:]}")


def _steps(registry: Registry, folder: str, requirements: Sequence[str]) -> list[list[str]]:
    if registry == "npm":
        quiet = ["--no-audit", "--no-fund", "--ignore-scripts"]
        return [["npm", "install", "--prefix", folder, *quiet, *requirements]]
    if registry == "conda":
        create = ["micromamba", "create", "-q", "-y", "-p", f"{folder}/env", "-c", "conda-forge"]
        return [[*create, *requirements], ["ln", "-s", "env/bin", "bin"]]
    python = f"{folder}/bin/python"
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if uv:
        # A confined server cannot write its bytecode, and would compile at every start.
        return [
            [uv, "venv", "--no-project", "--python", sys.executable, folder],
            [uv, "pip", "install", "--compile-bytecode", "--python", python, *requirements],
        ]
    return [[sys.executable, "-m", "venv", folder], [python, "-m", "pip", "install", *requirements]]


def main(wanted: Sequence[str]) -> None:
    every = [f"{name}@{version}" for name in SERVERS for version in SERVERS[name].versions]
    for entry in wanted or every:
        name, _, version = entry.partition("@")
        if name not in SERVERS:
            sys.exit(f"no server {name!r}; there are {', '.join(SERVERS)}")
        print(f"{entry}: {shlex.join(command(name, version or None))}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
