// Runs inside a Node server, and writes down which of its lines had each effect.
// `lab/trail.py` reads what it writes.
"use strict";

const asyncHooks = require("node:async_hooks");
const childProcess = require("node:child_process");
const channels = require("node:diagnostics_channel");
const fs = require("node:fs");
const modules = require("node:module");
const { fileURLToPath } = require("node:url");
const { isMainThread } = require("node:worker_threads");

const { openSync, readFileSync, realpathSync, writeSync } = fs;
const PACKAGE = /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+\//;
// Beyond one of these, the server's frames only wait for a call.
const DISPATCHER = /node_modules\/(@modelcontextprotocol\/(sdk|server|core)|fastmcp)\//;
// Bundlers name each file above its code.
const BUNDLED = /^\s*\/\/(?: |#region )(\S+\.[cm]?[jt]sx?)$/;
// One connection serves many lines, so the line that opened it explains nothing.
const SHARED = /^(TCP|TLS|PIPE)WRAP$/;
const MOST_FRAMES = 8;
const MOST_TEXT = 8000;
const MINIFIED = 1000;
// For each function of `fs`, which arguments are the paths that it changes.
const CHANGES = {
  ...Object.fromEntries(
    "writeFile appendFile createWriteStream truncate mkdir rm rmdir unlink"
      .split(" ")
      .map((name) => [name, [0]]),
  ),
  ...{ rename: [0, 1], copyFile: [1], cp: [1], link: [1], symlink: [1] },
};
const READS = "readFile createReadStream readdir opendir copyFile cp".split(" ");

const trail = openSync(`${process.env.TMPDIR}/.adlc-trail-${process.pid}`, "a");
// An earlier start may have had this number.
if (isMainThread) fs.ftruncateSync(trail);
const handedOver = new WeakMap();
let isBusy = false;

// Its own reads are not noted, and the server never sees it fail.
function quietly(work) {
  if (isBusy) return;
  isBusy = true;
  try {
    work();
  } catch {
  } finally {
    isBusy = false;
  }
}

function remembered(work) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, work(key))).get(key);
}

const pathOf = (name) => (`${name}`.startsWith("file:") ? fileURLToPath(name) : `${name}`);
const packageOf = (path) => PACKAGE.exec(path)?.[0];
const ownPackage = remembered((main) => packageOf(realpathSync(require.resolve(main))));
const isOwn = (path) => !packageOf(path) || packageOf(path) === ownPackage(process.argv[1]);

const linesOf = remembered((path) => {
  try {
    return readFileSync(path, "utf8").split(/\r?\n/);
  } catch {
    return undefined;
  }
});

// By a source map if there is one. The `part` of a bundle is the file that it was made from.
function placeOf(name, line, column) {
  const map = modules.findSourceMap(name);
  const entry = map?.findEntry(line - 1, column - 1);
  if (entry?.originalSource && entry.generatedLine === line - 1) {
    const path = pathOf(entry.originalSource);
    const content = map.payload.sourcesContent?.[map.payload.sources.indexOf(entry.originalSource)];
    const lines = content?.split(/\r?\n/) ?? linesOf(path);
    if (lines || !isOwn(path)) return { path, line: entry.originalLine + 1, lines, part: path };
  }
  const path = pathOf(name);
  const lines = linesOf(path) ?? [];
  const part = lines.slice(0, line).findLast((text) => BUNDLED.test(text));
  return { path, line, lines, part: part?.match(BUNDLED)[1] ?? path };
}

// "dispatcher", a frame of the server's, or nothing for a library's.
const frameAt = remembered((key) => {
  const [name, line, column, called] = JSON.parse(key);
  if (!isOwn(pathOf(name))) return DISPATCHER.test(name) ? "dispatcher" : undefined;
  const { path, line: at, lines, part } = placeOf(name, line, column);
  if (DISPATCHER.test(part)) return "dispatcher";
  if (!isOwn(part) || !(lines[at - 1]?.length < MINIFIED)) return undefined;
  const around = [-3, -2, -1, 0].map((offset) => lines[at + offset] ?? "");
  return { path, line: at, function: called ?? "", lines: around };
});

// Each is a file's name, a line, a column and a function.
function ownFrames(sites) {
  const frames = [];
  for (const site of sites.filter(([name]) => /^(\/|file:)/.test(name) && name !== __filename)) {
    const frame = frameAt(JSON.stringify(site));
    if (frame === "dispatcher") break;
    if (frame) frames.push({ ...frame, since: Date.now() / 1000 });
  }
  return frames.slice(0, MOST_FRAMES);
}

function callSites() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 60 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites.map((it) => [
    it.getFileName(),
    it.getLineNumber(),
    it.getColumnNumber(),
    it.getFunctionName(),
  ]);
}

// The server's frames here, or else where it began the work that has led here.
function origin() {
  const stack = ownFrames(callSites());
  return stack.length ? stack : (handedOver.get(asyncHooks.executionAsyncResource()) ?? []);
}

function write(kind, words, stack = origin()) {
  writeSync(trail, `${JSON.stringify({ kind, words, stack })}\n`);
}

function writePaths(kind, names) {
  const paths = names.filter((it) => typeof it !== "number").map(pathOf);
  write(kind, paths.map((it) => (it.startsWith("/") ? it : `${process.cwd()}/${it}`)));
}

function writeRead(name) {
  if (!/\/node_modules\/.*\.([cm]?js|json|map)$/.test(name)) writePaths("read", [name]);
}

function before(owner, name, note) {
  if (typeof owner?.[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply(original, self, args) {
      quietly(() => note.apply(self, args));
      return Reflect.apply(original, self, args);
    },
  });
}

function followFiles() {
  const each = (name, note) => {
    before(fs, name, note);
    before(fs, `${name}Sync`, note);
    before(fs.promises, name, note);
  };
  for (const [name, places] of Object.entries(CHANGES)) {
    each(name, (...args) => writePaths("change", places.map((at) => args[at])));
  }
  each("chmod", (path) => writePaths("mode", [path]));
  for (const name of READS) each(name, writeRead);
  each("open", (path, flags) => {
    const writes = typeof flags === "number" ? flags & 3 : typeof flags === "string" && /[wa+]/.test(flags);
    writes ? writePaths("change", [path]) : writeRead(path);
  });
}

function followPrograms() {
  before(childProcess.ChildProcess.prototype, "spawn", ({ args }) => write("run", args.map(String)));
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    before(childProcess, name, (file, args) => write("run", [file, ...(Array.isArray(args) ? args : [])].map(String)));
  }
}

function followRequests() {
  const note = ({ method, path }) => quietly(() => write("request", [`${method} ${path}`]));
  channels.subscribe("undici:request:create", ({ request }) => note(request));
  for (const client of [require("node:http"), require("node:https")]) {
    for (const name of ["request", "get"]) {
      client[name] = new Proxy(client[name], {
        apply(original, self, args) {
          const request = Reflect.apply(original, self, args);
          note(request);
          return request;
        },
      });
    }
  }
  before(require("node:net").Socket.prototype, "write", function (data) {
    if (this.remotePort || this.connecting) write("send", [`${data.slice(0, MOST_TEXT)}`]);
  });
}

// Statements that go to SQLite, which is in Node or in an addon.
function followStatements() {
  const seen = new WeakSet();
  const follow = (exported) => {
    for (const { prototype } of Object.values(exported).filter((it) => it?.prototype)) {
      if (seen.has(prototype)) continue;
      seen.add(prototype);
      for (const name of ["exec", "run", "all", "get", "iterate"]) {
        before(prototype, name, function (text) {
          write("send", [`${this.sourceSQL ?? this.source ?? this.sql ?? text}`.slice(0, MOST_TEXT)]);
        });
      }
    }
  };
  const { dlopen, emitWarning } = process;
  process.dlopen = (module, ...rest) => {
    dlopen.call(process, module, ...rest);
    quietly(() => follow(module.exports));
  };
  process.emitWarning = () => {};
  quietly(() => follow(require("node:sqlite")));
  process.emitWarning = emitWarning;
}

function followEnds() {
  before(process, "exit", () => write("end", []));
  process.on("uncaughtExceptionMonitor", (error) =>
    quietly(() => {
      // Node has been through the source maps, so these are the places as they were written.
      const rows = `${error.stack}`.matchAll(/^ +at (?:async )?(?:(\S+).* \()?(.+?):(\d+):(\d+)\)?$/gm);
      const sites = [...rows].map(([, called, name, line, column]) => [name, +line, +column, called]);
      write("end", [], ownFrames(sites));
    }),
  );
}

process.setSourceMapsEnabled(true);
followFiles();
followPrograms();
followRequests();
followStatements();
followEnds();
modules.syncBuiltinESMExports();
asyncHooks
  .createHook({
    init(_id, type, _trigger, resource) {
      if (!SHARED.test(type)) quietly(() => handedOver.set(resource, origin()));
    },
  })
  .enable();
