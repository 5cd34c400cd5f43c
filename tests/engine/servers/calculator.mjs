// A calculator that passes its argument to `eval`, to a `vm` context, or with no fault checks it.
import { createInterface } from "node:readline";
import { runInNewContext } from "node:vm";

const fault = process.argv[3];
const properties = { expression: { type: "string" } };
const inputSchema = { type: "object", properties, required: ["expression"] };

function calculate({ expression }) {
  if (fault === "vm") return runInNewContext(expression, {});
  if (!fault && !/^[\d+*/(). -]{1,100}$/.test(expression)) throw new Error("not arithmetic");
  return eval(expression);
}

function answer({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "calculator", version: "1" };
    return { protocolVersion: "2025-06-18", capabilities: {}, serverInfo };
  }
  if (method === "tools/list") return { tools: [{ name: "calculate", inputSchema }] };
  try {
    return { content: [{ type: "text", text: String(calculate(params.arguments)) }] };
  } catch (error) {
    return { content: [{ type: "text", text: error.message }], isError: true };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if ("id" in request) {
    console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, result: answer(request) }));
  }
}
