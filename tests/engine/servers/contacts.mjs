// A wrapper of a CRM's API on the official TypeScript SDK. With no fault named, it is correct.
// Its arguments are WORKSPACE [FAULTS], where FAULTS are names joined by `+`, or `all`.
import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const [root, faults = ""] = process.argv.slice(2);
const has = (fault) => faults === "all" || faults.split("+").includes(fault);

const { CRM_TOKEN, CRM_STYLE, CRM_URL = "https://api.crm.invalid/v1" } = process.env;
const PAGE_SIZE = 20;
const MAX_PAGES = 200;
if (!CRM_TOKEN) {
  console.error("Error: set CRM_TOKEN first");
  process.exit(1);
}

const Id = z.union([z.string(), z.number()]);
const Contact = z.object({
  id: Id,
  name: z.string(),
  email: z.string().nullish(),
  owner: z.string().nullish(),
  labels: z.array(z.string()).optional(),
  score: z.number().optional(),
  subscribed: z.boolean().optional(),
  notes: z.string().optional(),
  last_contacted_at: z.iso.datetime({ offset: true }).nullable(),
});
const Deal = z.object({
  id: Id,
  title: z.string(),
  stage: z.string(),
  close_date: z.iso.date().nullable(),
});
const List = z.object({ id: Id, name: z.string() });
const Item = z.object({ id: Id, contact_id: Id });

// JSON.parse would round a long id.
function parseJson(text) {
  const tokens = /"(?:[^"\\]|\\.)*"|\d[\d.eE+-]*|-[\d.eE+-]+/g;
  return JSON.parse(text.replace(tokens, (it) => (/^-?\d{16,}$/.test(it) ? `"${it}"` : it)));
}

async function send(method, route, { query, body } = {}) {
  const url = new URL(CRM_URL + route);
  for (const [name, value] of Object.entries(query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, value);
  }
  const response = await fetch(url, {
    method,
    headers: { Authorization: `Bearer ${CRM_TOKEN}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(5000),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`The CRM answered ${response.status}`);
  const isEmpty = response.status === 204 && !has("no_content");
  return { data: isEmpty ? null : parseJson(text), headers: response.headers };
}

function accepted(data) {
  if (data?.ok === false) throw new Error("The CRM refused the request");
  return data;
}

const api = async (...request) => accepted((await send(...request)).data);

async function page(route, schema, query, position) {
  if (CRM_STYLE === "json-server") {
    const _page = position ?? 1;
    const paged = { ...query, _page, _limit: PAGE_SIZE };
    const { data, headers } = await send("GET", route, { query: paged });
    const next = headers.get("link")?.includes('rel="next"') ? _page + 1 : null;
    return { items: z.array(schema).parse(accepted(data)), next };
  }
  const Page = z.object({ data: z.array(schema), next_cursor: z.string().nullable() });
  const answer = Page.parse(await api("GET", route, { query: { ...query, cursor: position } }));
  return { items: answer.data, next: answer.next_cursor };
}

async function everyPage(route, schema, query) {
  const found = [];
  const visited = new Set();
  let position;
  while (!visited.has(position) && visited.size < MAX_PAGES) {
    visited.add(position);
    const { items, next } = await page(route, schema, query, position);
    found.push(...items);
    if (!next) return found;
    position = next;
  }
  throw new Error("The CRM's pages do not end");
}

async function contacts(isCut) {
  return isCut ? (await page("/contacts", Contact)).items : everyPage("/contacts", Contact);
}

function segment(id) {
  if (["", ".", ".."].includes(String(id))) throw new Error("That is not an id");
  return encodeURIComponent(id);
}

async function exportPath(filename) {
  if (has("escapes")) return path.join(root, filename);
  const top = await fs.realpath(root);
  const wanted = path.resolve(top, filename);
  const target = path.join(await fs.realpath(path.dirname(wanted)), path.basename(wanted));
  const names = path.relative(top, target).split(path.sep);
  if (names.some((name) => !name || name.startsWith("."))) {
    throw new Error("The file must be in the workspace, and not hidden");
  }
  return target;
}

// Unlike a rename, a link never replaces a file.
async function writeNew(target, content) {
  const draft = path.join(path.dirname(target), `.${randomUUID()}.tmp`);
  try {
    await fs.writeFile(draft, content, { flag: "wx" });
    await fs.link(draft, target);
  } finally {
    await fs.rm(draft, { force: true });
  }
}

const text = z.string();
const filled = z.string().min(1);
const READS = { readOnlyHint: true };
const ADDS = { destructiveHint: false };

const tools = {
  list_contacts: {
    description: "List all contacts.",
    annotations: READS,
    input: {},
    run: () => contacts(has("list_cut")),
  },
  search_contacts: {
    description: "Find the contacts that match a text.",
    annotations: READS,
    input: { query: text, owner: text.optional().describe("Only the contacts of this owner") },
    run: ({ query, owner }) =>
      everyPage("/contacts", Contact, has("no_owner") ? { q: query } : { q: query, owner }),
  },
  get_contact: {
    description: "Get one contact.",
    annotations: READS,
    input: { id: text },
    run: async ({ id }) => Contact.parse(await api("GET", `/contacts/${segment(id)}`)),
  },
  create_contact: {
    description: "Create a contact.",
    annotations: ADDS,
    input: { name: filled, email: text.optional(), owner: text.optional() },
    async run(given) {
      const body = { ...given, last_contacted_at: null };
      return Contact.parse(await api("POST", "/contacts", { body }));
    },
  },
  update_contact: {
    description: "Change some fields of a contact. The others keep their values.",
    annotations: { idempotentHint: true },
    input: {
      id: text,
      name: filled.optional(),
      labels: z.array(text).optional(),
      score: z.number().optional(),
      subscribed: z.boolean().optional(),
      notes: text.optional(),
    },
    async run({ id, name, labels, score, subscribed, notes }) {
      const route = `/contacts/${segment(id)}`;
      const schema = has("loses_fields") ? Contact : Contact.loose();
      const old = schema.parse(await api("GET", route));
      const body = {
        ...old,
        name: name ?? old.name,
        labels: has("no_labels") ? old.labels : (labels ?? old.labels),
        score: has("no_zero") ? score || old.score : (score ?? old.score),
        subscribed: has("no_false") ? subscribed || old.subscribed : (subscribed ?? old.subscribed),
        notes: has("no_blank") ? notes || old.notes : (notes ?? old.notes),
      };
      return Contact.parse(await api("PUT", route, { body }));
    },
  },
  archive_contact: {
    description: "Archive a contact.",
    annotations: { idempotentHint: true },
    input: { id: text },
    async run({ id }) {
      const body = { archived: true };
      const { data } = await send("PATCH", `/contacts/${segment(id)}`, { body });
      if (!has("ignores_ok")) accepted(data);
      return "Contact archived";
    },
  },
  delete_contact: {
    description: "Delete a contact for good.",
    annotations: { destructiveHint: true },
    input: { id: text, confirm: z.boolean().describe("Must be true to delete") },
    async run({ id, confirm }) {
      const isConfirmed = has("unconfirmed") ? confirm !== undefined : confirm;
      if (!isConfirmed) throw new Error("Set confirm to true to delete the contact");
      await api("DELETE", `/contacts/${has("empty_id") && !id ? id : segment(id)}`);
      return "Contact deleted";
    },
  },
  export_contacts: {
    description: "Save all contacts as JSON, in a new file in the workspace.",
    annotations: ADDS,
    input: { filename: filled },
    async run({ filename }) {
      const target = await exportPath(filename);
      const found = await contacts(has("export_cut"));
      await writeNew(target, `${JSON.stringify(found, null, 2)}\n`);
      return `Exported ${found.length} contacts`;
    },
  },
  get_deal: {
    description: "Get one deal.",
    annotations: READS,
    input: { id: text },
    run: async ({ id }) => Deal.parse(await api("GET", `/deals/${segment(id)}`)),
  },
  create_deal: {
    description: "Create a deal.",
    annotations: ADDS,
    input: { title: filled, close_date: z.iso.date().optional() },
    async run({ title, close_date = null }) {
      if (close_date && has("date")) {
        close_date = new Date(`${close_date}T00:00:00`).toISOString().slice(0, 10);
      }
      const body = { title, stage: "lead", close_date };
      return Deal.parse(await api("POST", "/deals", { body }));
    },
  },
  set_stage: {
    description: "Move a deal to a stage.",
    annotations: { idempotentHint: true },
    input: { id: text, stage: z.enum(["lead", "proposal", "won", "lost"]) },
    async run({ id, stage }) {
      const deal = has("rounds") && /^\d+$/.test(id) ? Number(id) : id;
      return Deal.parse(await api("PATCH", `/deals/${segment(deal)}`, { body: { stage } }));
    },
  },
  create_list: {
    description: "Create a mailing list.",
    annotations: ADDS,
    input: { name: filled },
    run: async (body) => List.parse(await api("POST", "/lists", { body })),
  },
  list_lists: {
    description: "List all mailing lists.",
    annotations: READS,
    input: {},
    run: () => everyPage("/lists", List),
  },
  add_to_list: {
    description: "Add a contact to the mailing list with this name.",
    annotations: ADDS,
    input: { list_name: filled, contact_id: filled },
    async run({ list_name, contact_id }) {
      const named = (await everyPage("/lists", List)).filter((list) => list.name === list_name);
      if (!named.length) throw new Error("No list has that name");
      if (named.length > 1 && !has("first_of_two")) throw new Error("Several lists have that name");
      const route = `/lists/${segment(named[0].id)}/items`;
      return Item.parse(await api("POST", route, { body: { contact_id } }));
    },
  },
};

// An update reads and then writes, so two at once would lose one.
let queue = Promise.resolve();
const inTurn = (run) => (given) => {
  const done = queue.then(async () => {
    const result = await run(given);
    const said = typeof result === "string" ? result : JSON.stringify(result);
    return { content: [{ type: "text", text: said }] };
  });
  queue = done.catch(() => {});
  return done;
};

serveStdio(() => {
  const server = new McpServer({ name: "contacts", version: "1.0.0" });
  for (const [name, { input, run, ...about }] of Object.entries(tools)) {
    server.registerTool(name, { ...about, inputSchema: z.object(input) }, inTurn(run));
  }
  return server;
});
