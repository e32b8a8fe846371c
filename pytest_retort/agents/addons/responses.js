// A `fetch` for opencode and omp that prints what their logs leave out: each error of the provider,
// each reply that broke off, and the model that a reply names.

const MODEL_PATH = /\/(messages|responses|chat\/completions)\b|[gG]enerateContent/
const LAST_EVENTS = ["message_stop", "response.completed", "response.incomplete", "[DONE]"]
const LONGEST_ERROR = 4000

export const print = (event) => process.stdout.write(JSON.stringify(event) + "\n")

function parsed(line) {
  try {
    return JSON.parse(line.slice("data:".length)) ?? {}
  } catch {
    return { type: line.slice("data:".length).trim() }
  }
}

const isLast = (event) =>
  LAST_EVENTS.includes(event.type) ||
  event.delta?.stop_reason ||
  event.choices?.[0]?.finish_reason ||
  event.candidates?.[0]?.finishReason

// Passes a stream on unchanged, and reports its model and how it ended.
function reader(report) {
  const decoder = new TextDecoder()
  let rest = ""
  let model, begun, ended
  const end = (how) => {
    if (!ended) report(how)
    ended = true
  }
  const read = (lines) => {
    for (const event of lines.filter((line) => line.startsWith("data:")).map(parsed)) {
      const reply = event.response ?? (event.type === "message_start" ? event.message : event)
      const error = reply?.error ?? (event.type === "error" ? event : undefined)
      begun = true
      if (!model && (model = reply?.model ?? reply?.modelVersion)) report({ model })
      if (error) end({ status: 200, error: JSON.stringify(error).slice(0, LONGEST_ERROR) })
      else if (isLast(event)) end({ whole: true })
    }
  }
  return new TransformStream({
    transform(chunk, stream) {
      const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n")
      rest = lines.pop()
      read(lines)
      stream.enqueue(chunk)
    },
    flush() {
      read([rest])
      end(begun ? { status: 500, error: "the reply broke off" } : { whole: true })
    },
  })
}

export const watched = (fetch) => async (target, options) => {
  if (options?.method !== "POST" || !MODEL_PATH.test(target)) return fetch(target, options)
  const subagent = new Headers(options.headers).has("x-parent-session-id")
  const report = (event) => print({ type: "retort.response", subagent, ...event })
  let response
  try {
    response = await fetch(target, options)
  } catch (error) {
    if (!options.signal?.aborted) report({ error: error.message })
    throw error
  }
  if (response.ok && response.body) {
    return new Response(response.body.pipeThrough(reader(report)), response)
  }
  const error = await response.clone().text()
  report({ status: response.status, error: error.slice(0, LONGEST_ERROR) })
  return response
}
