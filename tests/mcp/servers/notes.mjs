// The notes server on the official TypeScript SDK: whichever release lies beside this file.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";

const { PORT, JSON_REPLIES, STATELESS_ONLY } = process.env;
const root = fs.realpathSync(process.argv[2] ?? process.env.ROOT);
const info = { name: "notes", version: "1.0.0" };

function inside(name) {
  const asked = path.resolve(root, name);
  const target = fs.lstatSync(asked, { throwIfNoEntry: false })
    ? fs.realpathSync(asked)
    : path.join(fs.realpathSync(path.dirname(asked)), path.basename(asked));
  if (!target.startsWith(root + path.sep)) throw new Error("the path is outside the notes folder");
  return target;
}

const tools = {
  write_note: {
    description: "Write a note to a file, replacing any that is there.",
    fields: ["path", "content"],
    run: (given) => (fs.writeFileSync(inside(given.path), given.content), "written"),
  },
  read_note: {
    description: "Read a note from a file.",
    fields: ["path"],
    annotations: { readOnlyHint: true },
    run: (given) => fs.readFileSync(inside(given.path), "utf8"),
  },
};

function call(name, given) {
  try {
    for (const field of tools[name].fields) {
      const value = given?.[field];
      if (typeof value !== "string" || !value.isWellFormed()) throw new Error(`${field} is no text`);
    }
    return { content: [{ type: "text", text: tools[name].run(given) }] };
  } catch (error) {
    return { content: [{ type: "text", text: error.message }], isError: true };
  }
}

const each = (fields, value) => Object.fromEntries(fields.map((field) => [field, value]));
const listen = (handler) => http.createServer(handler).listen(Number(PORT), "127.0.0.1");

async function serveOnVersion1() {
  const { Server } = await import("@modelcontextprotocol/sdk/server/index.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");
  const build = () => {
    const server = new Server(info, { capabilities: { tools: {} } });
    server.setRequestHandler(types.ListToolsRequestSchema, () => ({
      tools: Object.entries(tools).map(([name, { description, fields, annotations }]) => {
        const properties = each(fields, { type: "string" });
        const inputSchema = { type: "object", properties, required: fields };
        return { name, description, annotations, inputSchema };
      }),
    }));
    server.setRequestHandler(types.CallToolRequestSchema, ({ params }) =>
      call(params.name, params.arguments),
    );
    return server;
  };
  if (!PORT) {
    const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
    return build().connect(new StdioServerTransport());
  }
  const streamable = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  listen(async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new streamable.StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: Boolean(JSON_REPLIES),
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await build().connect(transport);
    }
    await transport.handleRequest(request, response);
  });
}

async function serveOnVersion2() {
  const { McpServer, createMcpHandler } = await import("@modelcontextprotocol/server");
  const z = await import("zod");
  const build = () => {
    const server = new McpServer(info);
    for (const [name, { description, fields, annotations }] of Object.entries(tools)) {
      const inputSchema = z.object(each(fields, z.string()));
      server.registerTool(name, { description, annotations, inputSchema }, (given) =>
        call(name, given),
      );
    }
    return server;
  };
  const options = STATELESS_ONLY ? { legacy: "reject" } : {};
  if (!PORT) {
    const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
    return serveStdio(build, options);
  }
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const responseMode = JSON_REPLIES ? "json" : "sse";
  listen(toNodeHandler(createMcpHandler(build, { ...options, responseMode })));
}

const version1 = new URL("node_modules/@modelcontextprotocol/sdk", import.meta.url);
await (fs.existsSync(version1) ? serveOnVersion1() : serveOnVersion2());
