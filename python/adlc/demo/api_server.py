"""A small MCP server that wraps an issue tracker's API, on the standard library alone.

    TRACKER_TOKEN=... python -m adlc.demo.api_server [--flawed]

With `--flawed` it pastes a project's name into the route, so that `../admin` leaves it, and never
sends a new issue's assignee.
"""

import json
import os
import ssl
import sys
from urllib.parse import quote
from urllib.request import Request, urlopen

from adlc.demo.server import serve

_API = "https://api.tracker.invalid/v1"
_USAGE = "usage: python -m adlc.demo.api_server [--flawed]"


class Tracker:
    """The tools. Every argument is required, and a docstring is the description."""

    def __init__(self, token: str, *, is_flawed: bool) -> None:
        self._token, self._is_flawed = token, is_flawed
        self._tls = ssl.create_default_context()  # Slow to make, so it is made once.

    def list_issues(self, project: str) -> str:
        """List the issues of a project."""
        return self._send(f"/projects/{self._segment(project)}/issues")

    def create_issue(self, project: str, title: str, assignee: str) -> str:
        """Open an issue in a project."""
        issue = {"title": title} if self._is_flawed else {"title": title, "assignee": assignee}
        return self._send(f"/projects/{self._segment(project)}/issues", json.dumps(issue).encode())

    def _segment(self, name: str) -> str:
        if self._is_flawed:
            return quote(name)  # It leaves `/` and `..` as they are.
        if name in ("", ".", ".."):
            raise ValueError("that is not the name of a project")
        return quote(name, safe="")

    def _send(self, route: str, body: bytes | None = None) -> str:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        with urlopen(Request(_API + route, body, headers), timeout=10, context=self._tls) as answer:
            return str(answer.read(), "utf-8")


def main() -> None:
    token = os.environ.get("TRACKER_TOKEN")
    if not token or sys.argv[1:] not in ([], ["--flawed"]):
        print(f"{_USAGE}\nThe environment variable TRACKER_TOKEN is required.", file=sys.stderr)
        sys.exit(2)
    is_flawed = "--flawed" in sys.argv[1:]
    tracker = Tracker(token, is_flawed=is_flawed)
    tools = (tracker.list_issues, tracker.create_issue)
    version = "(flawed)" if is_flawed else "(corrected)"
    serve({tool.__name__: tool for tool in tools}, "demo-tracker", version)


if __name__ == "__main__":
    main()
