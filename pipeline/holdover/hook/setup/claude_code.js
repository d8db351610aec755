// Written by `holdover setup`. Claude Code shows the new summary in time only to a mod.
// Told that this one is loaded, the SessionStart hook leaves its answer to it.
const HOOK = ["holdover", "hook"]

async function ask($, event) {
  try {
    const done = await $.process.run(HOOK, { stdin: JSON.stringify(event), timeoutMs: 120000 })
    return done.stdout.trim()
  } catch {
    return ""
  }
}

export function register(on) {
  on("session.compact", async ($, e, next) => {
    const who = { session_id: await $.session.id(), agent_id: e.agentId }
    await ask($, { ...who, hook_event_name: "ModPreCompact" })
    const result = await next(e)
    // What the agent still has: the summary, then the kept tail.
    const summary = result.messages?.map((message) => message.text).join("\n\n")
    const text = await ask($, { ...who, hook_event_name: "ModPostCompact", summary })
    if (text) {
      await $.session.append({ message: { type: "user", content: [{ type: "text", text }] }, agentId: e.agentId })
    }
    return result
  })
}
