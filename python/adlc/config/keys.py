"""The one table of settings, from which both the options and the file's keys are made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adlc.config import values


@dataclass(frozen=True, slots=True)
class Key:
    """A key of the settings file. Its option is `--` and the `singular`, or else the name.

    A key with a `singular` may be repeated, and one without a `metavar` is a flag.
    """

    name: str
    read: Callable[[object], Any]
    metavar: str | None
    help: str
    singular: str | None = None

    @property
    def option(self) -> str:
        return "--" + (self.singular or self.name).replace("_", "-")


# fmt: off
OPTIONS = (
    Key("env", values.variables, "NAME[=VALUE]",
        "Set an environment variable for the server. NAME alone passes on your own value.", "env"),
    Key("cwd", values.text, "DIR", "Start the server here, not in the workspace."),
    Key("url", values.url, "URL", "Connect to this Streamable HTTP URL. It may contain {port}."),
    Key("headers", values.headers, "'NAME: VALUE'", "Send this HTTP header.", "header"),
    Key("config", values.path, "FILE", "Take the server from a client's config, e.g. .mcp.json."),
    Key("server", values.text, "NAME", "The entry of --config to test."),
    Key("protocol", values.protocol, "REVISION",
        "Speak only this revision of MCP, such as 2026-07-28, which is the stateless one."),

    Key("specs", values.paths, "FILE",
        "A JSON file with one spec or an array: working calls to make cases from.", "spec"),
    Key("tools", values.texts, "NAME", "Test only the tools named.", "tool"),
    Key("skip", values.texts, "NAME", "Never call the tools named; * is a wildcard.", "skip"),
    Key("with", values.optional_strategy_names, "STRATEGY",
        "Add a strategy that is off by default: swapped_folder, bare_dots.", "with"),
    Key("without", values.strategy_names, "STRATEGY", "Leave out this strategy.", "without"),
    Key("fixture", values.path, "DIR", "Fill the workspace with a copy of this folder."),
    Key("scratch", values.paths, "PATH",
        "Give the server a throw-away copy of this real folder or file.", "scratch"),
    Key("home", values.path, "DIR", "Fill the server's HOME with a copy of this folder."),
    Key("allow_read", values.paths, "PATH",
        "Let the server read this real folder, or this file with any secret in it.", "allow_read"),
    Key("postgres", values.text, "URL",
        "Create a throw-away database on this PostgreSQL server, and watch it. "
        "Give it to the server as {postgres}."),
    Key("network", values.network, "sealed|open",
        "With sealed, adlc answers the server's HTTP requests itself. "
        "With open, they are really sent. [default: sealed]"),
    Key("allow_hosts", values.hosts, "HOST[:PORT]",
        "Let the server really reach this host, such as a mock or a database.", "allow_host"),
    Key("download", values.hosts, "HOST[:PORT]",
        "Fetch what the server asks of this host before it starts, with no credential, and keep "
        "it for later starts.", "download"),
    Key("openapi", values.paths, "FILE",
        "The OpenAPI 3 description of the API that the server calls. adlc answers as it says, "
        "and reports requests that it forbids.", "openapi"),
    Key("model_url", values.url, "URL", "The OpenAI-compatible API of a model to propose calls."),
    Key("model", values.text, "NAME", "The model to use at --model-url."),
    Key("proposals", values.path, "FILE",
        "Where the model's proposals are saved. [default: .adlc/proposals.json]"),

    Key("ignore", values.globs, "GLOB", "Ignore changes to these paths.", "ignore"),
    Key("plugins", values.paths, "FILE", "A Python file with checks of your own.", "plugin"),
    Key("min_exercised", values.percent, "PERCENT",
        "Exit 3 if less than this percentage of the tools is exercised. 0 turns this off. "
        "[default: 50]"),
    Key("thorough", values.flag, None,
        "Make every case for every argument, however many and however slow they are."),
    Key("strict", values.flag, None, "Fail on warnings too."),
    Key("read_only", values.flag, None, "Treat every tool as read-only: any change is an error."),
    Key("contained", values.flag, None,
        "Treat access outside the workspace as an error, even if the server is not given "
        "{workspace}."),
    Key("unconfined", values.flag, None, "Run even if the server cannot be confined."),

    Key("timeout", values.time_limit, "TIME", "The time limit for one call. [default: 10s]"),
    Key("max_time", values.time_limit, "TIME", "Stop after this time, and write the reports."),
    Key("start_timeout", values.time_limit, "TIME",
        "The time limit for the server's start. [default: 120s]"),
    Key("settle", values.pause, "TIME",
        "How long to wait for writes that come after a reply. [default: 250ms]"),
    Key("max_files", values.count, "N", "The limit on watched files. [default: 5000]"),
    Key("max_bytes", values.size, "SIZE", "The limit on watched bytes. [default: 64MiB]"),
    Key("max_depth", values.count, "N", "The limit on folder depth. [default: 256]"),

    Key("jobs", values.jobs, "N",
        "Test this many tools at once. [default: one per CPU, or 1 if servers may share state]"),
    Key("shard", values.shard, "K/N", "Split the tools into N shards, and test only the Kth."),
    Key("findings", values.path, "DIR", "Save findings here for replay. [default: .adlc/findings]"),
)
# fmt: on

COMMAND = Key("command", values.words, "COMMAND", "The command that starts the server.")
REPORTS = tuple(
    Key(name, values.path, "FILE", f"Where `adlc test` writes its --{name}.")
    for name in ("report", "json", "junit", "sarif", "html")
)
KEYS = {key.name: key for key in (COMMAND, *OPTIONS, *REPORTS)}
LIMITS = ("max_files", "max_bytes", "max_depth")
ONLY_TYPED = ("download",)
"""A file, which anyone may have written, cannot set these."""
