// An opencode plugin. It prints what `opencode run --format json` leaves out: the steps of
// subagents, the model of each step, retries, and the end of the run. It stops a run whose MCP
// server did not start.

import { print, watched } from "../responses.js"

const PRINTED_AS = {
  "step-start": "step_start",
  "step-finish": "step_finish",
  text: "text",
  tool: "tool_use",
}

const isWhole = (part) => {
  if (part.type === "tool") return ["completed", "error"].includes(part.state.status)
  return part.type === "text" ? part.time?.end : part.type in PRINTED_AS
}

export const Retort = async ({ client }) => {
  const subagents = new Set()
  const messages = new Set()
  let error // the main session's, unless it has gone on since
  return {
    config: async ({ mcp = {}, provider = {} }) => {
      for (const { options } of Object.values(provider)) if (options) options.fetch = watched(fetch)
      print({ type: "opencode.start", mcp: Object.keys(mcp).join(" ") })
    },
    "chat.params": async () => {
      if (messages.size > 1) return
      const { data: servers } = await client.mcp.status()
      const failed = Object.keys(servers).find((name) => servers[name].status === "failed")
      if (!failed) return
      const message = `the MCP server ${failed} did not start`
      print({ type: "opencode.refused", message })
      throw new Error(message)
    },
    event: async ({ event: { type, properties } }) => {
      const { sessionID, info, part, status } = properties
      if (type === "session.created" && info.parentID) {
        subagents.add(info.id)
      } else if (type === "message.updated" && info.modelID && !messages.has(info.id)) {
        messages.add(info.id)
        print({ type: "opencode.request", messageID: info.id, model: info.modelID })
      } else if (type === "message.part.updated" && subagents.has(part.sessionID)) {
        if (isWhole(part)) print({ type: PRINTED_AS[part.type], subagent: part.sessionID, part })
      } else if (type === "message.part.updated" && part.type === "step-start") {
        error = undefined
      } else if (type === "session.error" && !subagents.has(sessionID)) {
        error = properties.error
      } else if (type === "session.status" && status.type === "retry") {
        print({ ...status, type: "opencode.retry" })
      } else if (type === "session.idle" && !subagents.has(sessionID)) {
        print({ type: "opencode.idle", error })
      }
    },
  }
}
