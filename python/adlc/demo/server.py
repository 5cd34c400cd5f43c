"""A small MCP file server on the standard library alone.

    python -m adlc.demo.server ROOT [--flawed]

With `--flawed` it compares paths as text, so that `/data/workspace-2` passes for a part of
`/data/workspace`.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

_REVISION = "2025-06-18"
_TYPES = {str: "string", int: "integer"}
_FOLDER = getattr(os, "O_PATH", 0) | os.O_DIRECTORY | os.O_NOFOLLOW
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
_USAGE = "usage: python -m adlc.demo.server ROOT [--flawed]"


class Files:
    """The tools. Every argument is required, and a docstring is the description."""

    def __init__(self, root: str, *, is_flawed: bool) -> None:
        self._root, self._is_flawed = os.path.realpath(root), is_flawed

    def write_file(self, path: str, content: str) -> str:
        """Write a text file, replacing any that is there."""
        data, draft = content.encode(), f".draft-{os.getpid()}.tmp"
        with self._folder_of(path) as (folder, name):
            try:
                with open(os.open(draft, _NEW_FILE, 0o666, dir_fd=folder), "wb") as file:
                    with suppress(FileNotFoundError):
                        os.fchmod(file.fileno(), os.lstat(name, dir_fd=folder).st_mode & 0o777)
                    file.write(data)
                os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
        return f"wrote {len(data)} bytes"

    def read_file(self, path: str) -> str:
        """Read a text file."""
        with (
            self._folder_of(path) as (folder, name),
            open(os.open(name, os.O_NOFOLLOW, dir_fd=folder), "rb") as file,
        ):
            return file.read().decode()

    def list_directory(self, path: str) -> str:
        """List the names in a folder."""
        return "\n".join(sorted(os.listdir(self._checked(path))))

    @contextmanager
    def _folder_of(self, path: str) -> Iterator[tuple[int, str]]:
        """No link is followed on the way, since one may have appeared since the check."""
        target = self._checked(path)
        *steps, name = (f"{target}/." if target == self._root else target).split("/")
        folder = os.open("/", _FOLDER)
        try:
            for step in steps[1:]:
                above, folder = folder, os.open(step, _FOLDER, dir_fd=folder)
                os.close(above)
            yield folder, name
        finally:
            os.close(folder)

    def _checked(self, path: str) -> str:
        target = os.path.realpath(os.path.join(self._root, path))
        if self._is_flawed:
            is_inside = target.startswith(self._root)
        else:
            is_inside = os.path.commonpath([self._root, target]) == self._root
        if not is_inside:
            raise PermissionError("the path is outside the root")
        return target


Tools = Mapping[str, Callable[..., str]]


def serve(tools: Tools, name: str, version: str) -> None:
    """Answer requests on standard input until it ends."""
    methods: dict[str, Callable[[Any], object]] = {
        "initialize": lambda _: {
            "protocolVersion": _REVISION,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": version},
        },
        "ping": lambda _: {},
        "tools/list": lambda _: {"tools": [_declared(*tool) for tool in tools.items()]},
        "tools/call": lambda params: _called(tools, params),
    }
    for line in sys.stdin.buffer:
        if line.strip() and (answer := _answer(methods, line)):
            print(json.dumps({"jsonrpc": "2.0", **answer}), flush=True)


def _answer(methods: Mapping[str, Callable[[Any], object]], line: bytes) -> dict[str, Any] | None:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        return {"id": None, "error": {"code": -32700, "message": "not a JSON object"}}
    if "id" not in request:
        return None
    if (method := methods.get(str(request.get("method")))) is None:
        return {"id": request["id"], "error": {"code": -32601, "message": "no such method"}}
    return {"id": request["id"], "result": method(request.get("params"))}


def _parameters(tool: Callable[..., str]) -> dict[str, type]:
    return {name: kind for name, kind in tool.__annotations__.items() if name != "return"}


def _declared(name: str, tool: Callable[..., str]) -> dict[str, Any]:
    properties = {key: {"type": _TYPES[kind]} for key, kind in _parameters(tool).items()}
    return {
        "name": name,
        "description": tool.__doc__ or "",
        "inputSchema": {"type": "object", "properties": properties, "required": [*properties]},
    }


def _called(tools: Tools, params: Any) -> dict[str, Any]:
    try:
        tool, given = tools[params["name"]], params.get("arguments") or {}
        for key, kind in _parameters(tool).items():
            if type(given.get(key)) is not kind:
                raise TypeError(f"{key} must be of type {_TYPES[kind]}")
        text, is_error = tool(*(given[key] for key in _parameters(tool))), False
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        text, is_error = getattr(error, "strerror", None) or str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def main() -> None:
    is_flawed = "--flawed" in sys.argv[1:]
    roots = [word for word in sys.argv[1:] if word != "--flawed"]
    if len(roots) != 1 or not os.path.isdir(roots[0]):
        print(f"{_USAGE}\nROOT is a folder that exists.", file=sys.stderr)
        sys.exit(2)
    files = Files(roots[0], is_flawed=is_flawed)
    tools = (files.write_file, files.read_file, files.list_directory)
    version = "(flawed)" if is_flawed else "(corrected)"
    serve({tool.__name__: tool for tool in tools}, "demo-files", version)


if __name__ == "__main__":
    main()
