"""A server on the official SDK with only resources. With a second argument, it checks nothing."""

import sys
from pathlib import Path
from urllib.parse import unquote

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

ROOT = Path(sys.argv[1]).resolve()


async def templates(context, params):
    template = types.ResourceTemplate(name="doc", uri_template="docs://shelf/{name}")
    return types.ListResourceTemplatesResult(resource_templates=[template])


async def resources(context, params):
    uris = ("docs://shelf/guide", (ROOT / "sample.txt").as_uri())
    return types.ListResourcesResult(resources=[types.Resource(name="x", uri=it) for it in uris])


async def read(context, params):
    uri = str(params.uri)
    if uri.startswith("file://"):
        path = Path(unquote(uri.removeprefix("file://")))
    elif "/" not in (name := uri.removeprefix("docs://shelf/")):
        path = ROOT / "docs" / f"{unquote(name)}.md"
    else:
        raise ValueError("no such resource")
    if not sys.argv[2:] and not path.resolve().is_relative_to(ROOT):
        raise ValueError("outside the root")
    content = types.TextResourceContents(uri=uri, text=path.read_text())
    return types.ReadResourceResult(contents=[content])


async def main():
    server = Server(
        "shelves",
        on_list_resources=resources,
        on_list_resource_templates=templates,
        on_read_resource=read,
    )
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


anyio.run(main)
