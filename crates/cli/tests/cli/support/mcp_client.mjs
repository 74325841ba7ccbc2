// Makes each call in its argument with the official client, and prints the tools, the results and the progress.
import { execSync } from "node:child_process";
import { createRequire } from "node:module";

const [modules, program, steps] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: program, args: ["mcp"], env: process.env }));
const seen = { tools: (await client.listTools()).tools, results: [], progress: [] };
for (const [name, input, script, timeout] of JSON.parse(steps)) {
  const onprogress = (news) => seen.progress.push(news.message);
  // At its time limit, the client cancels the call.
  const call = client.callTool({ name, arguments: input }, undefined, { onprogress, timeout });
  const result = await call.catch((error) => ({ structuredContent: { thrown: error.message } }));
  seen.results.push({ failed: result.isError, ...result.structuredContent });
  if (script) execSync(script, { cwd: result.structuredContent.tree });
}
await client.close();
console.log(JSON.stringify(seen));
