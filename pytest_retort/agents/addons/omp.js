// An omp extension. It stops a run that would use another model or effort than the cell's, waits
// for the MCP servers, and watches the provider's responses.

import { watched } from "./responses.js"
import run from "./run.json"

// omp gives a handler 30 s.
const MCP_WAIT_MS = 20_000
const PROMPT_WAIT_MS = 5_000

async function waitUntil(condition, milliseconds) {
  const deadline = Date.now() + milliseconds
  while (!condition() && Date.now() < deadline) await Bun.sleep(50)
}

// Returns a server that is not up. omp itself waits for 250 ms.
async function waitForMcpServers(omp, context) {
  const plain = (name) => name.toLowerCase().replace(/[^a-z]/g, "")
  const toolOf = (server) =>
    omp.getAllTools().find((tool) => plain(tool.name).startsWith(plain(`mcp${server}`)))
  await waitUntil(() => run.mcp.every(toolOf), MCP_WAIT_MS)
  const missing = run.mcp.find((server) => !toolOf(server))
  const isInPrompt = (server) => context.getSystemPrompt().join().includes(toolOf(server).name)
  if (!missing) await waitUntil(() => run.mcp.every(isInPrompt), PROMPT_WAIT_MS)
  return missing
}

function refuse(message) {
  require("node:fs").writeSync(1, JSON.stringify({ type: "omp.refused", message }) + "\n")
  process.exit(1)
}

export default function (omp) {
  omp.on("session_start", async (event, context) => {
    if (globalThis.retortStarted) return // each subagent loads this anew
    globalThis.retortStarted = true
    const { model } = context
    const effort = omp.getThinkingLevel()
    if (model?.id !== run.model) refuse(`omp would run ${model?.id} in place of ${run.model}`)
    if (run.effort && effort !== run.effort) refuse(`omp would change the effort to ${effort}`)
    const missing = await waitForMcpServers(omp, context)
    if (missing) refuse(`the MCP server ${missing} did not start, or has no tool`)
    globalThis.fetch = Object.assign(watched(globalThis.fetch), globalThis.fetch)
  })
}
