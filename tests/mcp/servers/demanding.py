"""Tools on the official Python SDK that need more of a client than a plain call."""

import os
from typing import Annotated

import anyio
from mcp import types
from mcp.server.mcpserver import Context, Image, MCPServer
from pydantic import Field

server = MCPServer("demanding", log_level="ERROR")


@server.tool()
async def ping_back(ctx: Context) -> str:
    await ctx.session.send_ping()
    return "pong came"


@server.tool()
async def confirm(ctx: Context) -> str | types.InputRequiredResult:
    if ctx.input_responses:
        return f"{ctx.input_responses['sure'].action} {ctx.request_state}"
    form = {"type": "object", "properties": {}}
    question = types.ElicitRequestFormParams(message="Sure?", requested_schema=form)
    asked = {"sure": types.ElicitRequest(params=question)}
    return types.InputRequiredResult(input_requests=asked, request_state="asked")


@server.tool()
def routed(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool()
async def announce(ctx: Context, stateless: bool) -> None:
    await (ctx.notify_tools_changed() if stateless else ctx.session.send_tool_list_changed())


@server.tool()
def picture(text: str) -> Image:
    return Image(data=b"\x89PNG" + text.encode(), format="png")


@server.tool()
async def slow(padding: str) -> str:
    await anyio.sleep(0.15)
    return "done"


if "PORT" in os.environ:
    server.run("streamable-http", host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    server.run()
