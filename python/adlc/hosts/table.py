"""Where each host keeps its hooks, and what its user should know."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# The first look at a large checkout reads and keeps every file.
_SECONDS = 600


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    # In the checkout.
    file: str
    # What it runs without a hook.
    unwatched: str
    # What the user must do before the hook runs.
    steps: tuple[str, ...]
    timeout: int = _SECONDS
    # For the events at which it allows less.
    timeouts: Mapping[str, int] = field(default_factory=dict)
    # What a new file starts with.
    required: Mapping[str, object] = field(default_factory=dict)
    # Whether an event lists groups of hooks, or the hooks themselves.
    has_groups: bool = True
    takes_comments: bool = False
    # A setting in `file`, and the value of it that turns every hook off.
    switch: tuple[str, bool] | None = None
    limits: tuple[str, ...] = ()


_ALL = (
    Host(
        "claude",
        "Claude Code",
        ".claude/settings.local.json",
        "commands that you type after `!`, or that go on in the background",
        ("Start Claude Code in this folder, and trust the folder if it asks.",),
        timeouts={"SessionEnd": 10},
        switch=("disableAllHooks", True),
        limits=("Cursor reads this file too, but is watched only by `adlc hook install cursor`.",),
    ),
    Host(
        "codex",
        "Codex",
        ".codex/hooks.json",
        "hosted tools such as web search, or input to a command that is still running",
        (
            "Start Codex in this folder, and trust the folder.",
            "Type /hooks there, and trust adlc's hooks. Until then Codex runs none of them.",
        ),
        timeouts={"SessionEnd": 3},
    ),
    Host(
        "gemini",
        "Gemini CLI",
        ".gemini/settings.json",
        "commands that you type after `!`, or that go on in the background",
        ("Start Gemini CLI in this folder, and trust the folder. Until then it runs no hook.",),
        timeout=_SECONDS * 1000,
        takes_comments=True,
        switch=("hooksConfig.enabled", False),
        limits=("If a tool gives an error, only you are told of its breach, and not the agent.",),
    ),
    Host(
        "cursor",
        "Cursor",
        ".cursor/hooks.json",
        "Tab completions, your own terminal, and agents in the cloud",
        ("Open this folder in Cursor, and trust the workspace.",),
        required={"version": 1},
        has_groups=False,
        limits=("Cursor shows you a hook's words only in its Hooks output. The agent is told.",),
    ),
)
HOSTS = {host.name: host for host in _ALL}
