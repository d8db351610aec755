// Written by `holdover setup`. It passes OpenCode's events to `holdover hook`.
import { execFile } from "node:child_process"

const HOOK = ["holdover", "hook"]

function ask(name, sessionID) {
  const event = { hook_event_name: name, source: "compact", session_id: sessionID, store_id: `opencode:${sessionID}` }
  return new Promise((resolve) => {
    const child = execFile(HOOK[0], HOOK.slice(1), { timeout: 120000 }, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout).hookSpecificOutput.additionalContext)
      } catch {
        resolve("")
      }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })
}

const isOurs = (part) => part.synthetic && part.id.endsWith("holdover")

export const Holdover = async ({ client }) => {
  const answered = new Set()

  // A part of a message is logged, outlasts a restart, and is not taken for the user's words.
  async function attach({ info, parts }, text, ignored) {
    const id = `${parts.at(-1).id}holdover`
    const part = { id, sessionID: info.sessionID, messageID: info.id, type: "text", synthetic: true, ignored, text }
    const url = `/session/${info.sessionID}/message/${info.id}/part/${id}`
    parts.push(part)
    // The client that a plugin is given has no method for this route.
    await client._client.patch({ url, body: part, headers: { "Content-Type": "application/json" } })
  }

  // A hook that throws would stop the turn.
  const guarded = (hook) => (input, output) => hook(input, output).catch(() => {})

  return {
    "experimental.session.compacting": guarded(async ({ sessionID }, output) => {
      const text = await ask("PreCompact", sessionID)
      if (!text) return
      output.context.push(text)
      const { data } = await client.session.messages({ path: { id: sessionID }, query: { limit: 5 } })
      const request = data.findLast(({ parts }) => parts.some((part) => part.type === "compaction"))
      if (request && !request.parts.some(isOurs)) await attach(request, text, true)
    }),

    "experimental.chat.messages.transform": guarded(async (_, { messages }) => {
      const summary = messages.findLast(({ info }) => info.summary === true && info.finish && !info.error)?.info
      if (!summary || answered.has(summary.id)) return
      const prompts = messages.filter(({ info }) => info.role === "user" && info.time.created >= summary.time.created)
      const since = prompts.filter(({ info }) => info.id !== summary.parentID)
      if (!since.length) return
      answered.add(summary.id)
      if (since.some(({ parts }) => parts.some(isOurs))) return
      const text = await ask("SessionStart", summary.sessionID)
      if (text) await attach(since.at(-1), text, false)
    }),

    // An MCP call does not say which session makes it.
    "tool.execute.before": guarded(async ({ tool, sessionID }, { args }) => {
      if (tool.startsWith("holdover_session_")) args.session_id ||= `opencode:${sessionID}`
    }),
  }
}
