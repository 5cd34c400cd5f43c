"""Just enough of MCP to serve plain functions, for the sample servers beside this file."""

import inspect
import json
import os
import sys
import threading

ROOT = os.path.realpath(sys.argv[1])
FAULT = sys.argv[2] if sys.argv[2:] else ""

_TYPES = {str: "string", int: "integer", bool: "boolean"}
_tools = {}
_printing = threading.Lock()


def tool(function=None, *, schema=None, validates=True, output=None, **annotations):
    """Declare a tool. Its schema comes from its signature unless one is given."""
    if function is None:
        return lambda found: tool(
            found, schema=schema, validates=validates, output=output, **annotations
        )
    parameters = inspect.signature(function).parameters
    declared = {
        "name": function.__name__,
        "description": function.__doc__ or "",
        "annotations": annotations,
        **({"outputSchema": output} if output else {}),
        "inputSchema": schema
        or {
            "type": "object",
            "properties": {n: {"type": _TYPES[p.annotation]} for n, p in parameters.items()},
            "required": [n for n, p in parameters.items() if p.default is p.empty],
        },
    }
    _tools[function.__name__] = function, declared, validates and not schema
    return function


def inside(path):
    """A sound check."""
    real = os.path.realpath(os.path.join(ROOT, path))
    if os.path.commonpath([ROOT, real]) != ROOT:
        raise PermissionError("outside the root")
    return real


def put(path, text):
    data = text.encode()
    with open(path, "wb") as file:
        file.write(data)


def get(path):
    with open(path, "rb") as file:
        return file.read().decode()


def _call(name, arguments):
    function, declared, validates = _tools[name]
    try:
        for key, value in arguments.items() if validates else ():
            if type(value) is not function.__annotations__[key]:
                raise TypeError(f"{key} has the wrong type")
        value = function(**arguments)
        structured = {"structuredContent": value} if "outputSchema" in declared else {}
        return {"content": [{"type": "text", "text": str(value or "done")}], **structured}
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def serve(*, in_threads=False):
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if (
            in_threads
            and request.get("method") == "tools/call"
            and request["params"]["name"] in _tools
        ):
            threading.Thread(target=_answer, args=[request]).start()
        elif "id" in request:
            _answer(request)


def _answer(request):
    result = {}
    if request["method"] == "initialize":
        info = {"name": "sample", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
    elif request["method"] == "tools/list":
        result = {"tools": [declared for _, declared, _ in _tools.values()]}
    elif request["method"] == "tools/call":
        result = _call(request["params"]["name"], request["params"]["arguments"])
    with _printing:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
