// A bookmark store on the official TypeScript SDK. With no fault named, it is correct.
import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const [root, faults = ""] = process.argv.slice(2);
const has = (fault) => faults.split("+").includes(fault);
const store = path.join(root, "bookmarks.jsonl");

async function load() {
  try {
    const lines = (await fs.readFile(store, "utf8")).split("\n").filter(Boolean);
    return lines.map((line) => JSON.parse(line));
  } catch (error) {
    if (error.code === "ENOENT" || has("overwrites_corrupt")) return [];
    throw error;
  }
}

async function save(records) {
  const draft = `${store}.${randomUUID()}.tmp`;
  await fs.writeFile(draft, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  await fs.rename(draft, store);
}

let queue = Promise.resolve();
const inTurn = (work) => (given) => {
  const done = (has("races") ? Promise.resolve() : queue).then(async () => ({
    content: [{ type: "text", text: await work(given, await load()) }],
  }));
  queue = done.catch(() => {});
  return done;
};

function folder(records, name) {
  const found = records.find((record) => record.name === name);
  if (!found) throw new Error("no such folder");
  return found;
}

const text = z.string();
const tools = {
  create_folder: [
    { name: text },
    {},
    async ({ name }, records) => {
      const others = records.filter((record) => record.name !== name);
      if (others.length < records.length && !has("wipes")) throw new Error("that name is taken");
      const made = { id: randomUUID(), name, made: new Date().toISOString(), links: [], tags: [] };
      await save([...others, made]);
      return JSON.stringify({ id: made.id });
    },
  ],
  add_links: [
    { name: text, titles: z.array(text) },
    {},
    async ({ name, titles }, records) => {
      const { links } = folder(records, name);
      const known = has("stores_twice") ? [...links] : links;
      for (const title of titles) {
        if (!title) throw new Error("a title is empty");
        if (!known.includes(title)) links.push(title);
        if (has("half_batch")) await save(records);
      }
      await save(records);
      return "Links added";
    },
  ],
  set_tag: [
    { name: text, tag: text },
    { idempotentHint: true, destructiveHint: false },
    async ({ name, tag }, records) => {
      const found = folder(records, name);
      if (has("overwrites_tag")) found.tags = found.tags.filter((each) => each === tag);
      if (has("appends_twice") || !found.tags.includes(tag)) found.tags.push(tag);
      await save(records);
      return "Tag set";
    },
  ],
  remove_folder: [
    { id: text, check: z.boolean().optional().describe("Only report what would be removed") },
    {},
    async ({ id, check }, records) => {
      const at = records.findIndex((record) => record.id === id);
      if (at < 0 && !has("removes_last")) throw new Error("no such folder");
      records.splice(at, 1);
      if (!check || has("ignores_dry_run")) await save(records);
      return check ? "It would be removed" : "Folder removed";
    },
  ],
  delete_folder_by_name: [
    { name: text },
    {},
    async ({ name }, records) => {
      if (!has("deletes_nothing")) folder(records, name);
      await save(records.filter((record) => record.name !== name));
      return "Folder deleted";
    },
  ],
  list_folders: [{}, { readOnlyHint: true }, async (_, records) => JSON.stringify(records)],
};

serveStdio(() => {
  const server = new McpServer({ name: "bookmarks", version: "1.0.0" });
  for (const [name, [fields, annotations, work]] of Object.entries(tools)) {
    server.registerTool(name, { annotations, inputSchema: z.object(fields) }, inTurn(work));
  }
  return server;
});
