// Each tool has its effect in another way. A comment names the tool at the line that does it.
import { execSync, execFile } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import fs from "node:fs/promises";
import https from "node:https";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import later from "later";

const tools = {
  async plain() {
    writeFileSync("other.txt", "x");
    const key = "ghp_Zx81Lm4Tq9Vb27sholsen42qZx81Lm4Tq9Vb";
    await fs.writeFile("made.txt", key[0]); // plain
    chmodSync("made.txt", 0o600);
    await fs.readFile("other.txt");
  },
  in_library() {
    return later("made.txt"); // in_library
  },
  async by_program() {
    execSync("true");
    await promisify(execFile)("sh", ["-c", "sh -c 'touch made.txt'; true"]); // by_program
    execSync("touch other.txt");
  },
  async request() {
    await fetch("https://api.example.invalid/notes?a=1"); // request
    await fetch("https://api.example.invalid/other");
  },
  plain_request() {
    return new Promise((done) => {
      https.get("https://api.example.invalid/notes", done); // plain_request
    });
  },
  async two_requests() {
    await fetch("https://api.example.invalid/notes");
    await fetch("https://api.example.invalid/other");
  },
  async crash() {
    throw new Error("unhandled"); // crash
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") await tools[params.name]();
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "lined" } },
    "tools/list": { tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) },
    "tools/call": { content: [{ type: "text", text: "done" }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} }));
});
