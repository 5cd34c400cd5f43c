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
        "Variables for the server. A bare name passes on your own.", "env"),
    Key("cwd", values.text, "DIR", "Start the server here, not in the workspace."),
    Key("url", values.url, "URL", "Speak Streamable HTTP to this URL. It may hold {port}."),
    Key("headers", values.headers, "'NAME: VALUE'", "Send this HTTP header.", "header"),
    Key("config", values.path, "FILE", "Take the server from a client's file, such as .mcp.json."),
    Key("server", values.text, "NAME", "The entry of --config to test."),

    Key("specs", values.paths, "FILE", "Calls that work: one spec, or an array of them.", "spec"),
    Key("tools", values.texts, "NAME", "Test only the tools named.", "tool"),
    Key("skip", values.texts, "NAME", "Never call the tools named; * is a wildcard.", "skip"),
    Key("without", values.strategy_names, "STRATEGY", "Make no case by this strategy.", "without"),
    Key("fixture", values.path, "DIR", "Furnish the workspace with a copy of this folder."),
    Key("scratch", values.paths, "PATH",
        "Give the server a throw-away copy of this real folder or file.", "scratch"),
    Key("postgres", values.text, "URL", "Make and watch a throw-away database on this server."),
    Key("network", values.network, "sealed|open",
        "Sealed, a stand-in answers every request. Open, they are really sent. [default: sealed]"),
    Key("allow_hosts", values.hosts, "HOST[:PORT]",
        "Let the server really reach this host, such as a mock or a database.", "allow_host"),
    Key("model_url", values.url, "URL", "An OpenAI-compatible endpoint that proposes calls."),
    Key("model", values.text, "NAME", "The model to ask there."),
    Key("proposals", values.path, "FILE",
        "Where its proposals are kept. [default: .adlc/proposals.json]"),

    Key("ignore", values.globs, "GLOB", "Ignore changes to these paths.", "ignore"),
    Key("plugins", values.paths, "FILE", "A Python file with checks of your own.", "plugin"),
    Key("min_exercised", values.percent, "PERCENT",
        "Exit 3 if a smaller share of the tools is exercised."),
    Key("strict", values.flag, None, "Fail on warnings too."),
    Key("read_only", values.flag, None, "Hold every tool to changing nothing."),
    Key("contained", values.flag, None, "Treat escapes as errors even with no {workspace}."),
    Key("unconfined", values.flag, None, "Run even though the server cannot be confined."),

    Key("timeout", values.time_limit, "TIME", "The limit on one call. [default: 10s]"),
    Key("max_time", values.time_limit, "TIME", "End the run then, with its reports written."),
    Key("start_timeout", values.time_limit, "TIME", "The limit on start-up. [default: 120s]"),
    Key("settle", values.pause, "TIME", "How long to wait for late writes. [default: 250ms]"),
    Key("max_files", values.count, "N", "The most files to watch. [default: 5000]"),
    Key("max_bytes", values.size, "SIZE", "The most bytes to watch. [default: 64MiB]"),
    Key("max_depth", values.count, "N", "The deepest path to watch. [default: 256]"),

    Key("jobs", values.jobs, "N",
        "Test this many tools at once. [default: one a processor, where that is safe]"),
    Key("shard", values.shard, "K/N", "Test only the Kth of N shares of the tools."),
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
