// A command that one of the person's rules allows would run unasked, so a hook shows c3 each command first.
import { type Launch, runnerError, type ToolUse } from "@c3/core/ports/Runner"
import { refuse } from "@c3/util/Refusal"
import { Effect, Option, Schema } from "effect"
import type { Client } from "../protocol/Client.ts"
import { SERVER_NAME, TOOL_TIMEOUT_SECONDS } from "../protocol/Home.ts"

const block = (reason: string): string => JSON.stringify({ decision: "block", reason })

const UNCHECKED = block("c3 could not check this command, so it was not run.")
const fields = 'id="${tool_use_id}",turn="${turn_id}",command="${tool_input.command}"'
const input = `{${fields},when_alone=${JSON.stringify(UNCHECKED)}}`
const handler = `{type="mcp_tool",server="${SERVER_NAME}",tool="hook",input=${input},timeout=${TOOL_TIMEOUT_SECONDS}}`

/** Adds the hook to this server alone. The person's own hooks stay as they are. */
export const GATE_ARGUMENTS = ["-c", `hooks.PreToolUse=[{matcher="^Bash$",hooks=[${handler}]}]`]

/** Codex skips a hook until its hash is trusted. Returns the `hooks.state` that trusts this one and no other. */
export const trustGate = Effect.fnUntraced(
  function* (client: Client, cwd: string) {
    const { data } = yield* client.call("hooks/list", { cwds: [cwd] })
    const gate = data.flatMap(({ hooks }) => hooks).find(({ source }) => source === "sessionFlags")
    if (!gate)
      return yield* refuse(
        "Codex runs no hook of c3's, so dangerous commands could not be stopped. Remove `hooks = false` from its settings.",
      )
    return { [gate.key]: { enabled: true, trusted_hash: gate.currentHash } }
  },
  Effect.mapError(({ message }) => runnerError("missing", message)),
)

const decodeCall = Schema.decodeUnknownOption(
  Schema.Struct({ id: Schema.String, turn: Schema.String, command: Schema.String }),
)

/** `askerIn` runs before a card, and names the subagent whose turn it is, if any. */
export const makeGate = (launch: Launch, askerIn: (turn: string) => Effect.Effect<string | undefined>) => {
  const allowed = new Set<string>()
  const judge = Effect.fnUntraced(function* (args: unknown) {
    const call = Option.getOrUndefined(decodeCall(args))
    if (!call) return UNCHECKED
    const { id, turn, command } = call
    const use: ToolUse = {
      id,
      tool: "Shell",
      input: command,
      action: { kind: "shell", command, sandboxed: true },
    }
    if (!launch.mustAsk(use)) return ""
    const decision = yield* launch.approve({ ...use, asker: yield* askerIn(turn) })
    if (!decision.allow) return block(decision.message)
    allowed.add(id)
    return ""
  })
  return {
    // Codex runs the command when a hook fails.
    hook: (args: unknown) =>
      Effect.catchAllDefect(judge(args), (defect) =>
        Effect.as(Effect.logError("The check of a command crashed", defect), UNCHECKED),
      ),
    /** Whether a tap has just allowed this call, so that Codex's own request needs no second card. True once. */
    passed: (id: string) => allowed.delete(id),
  }
}

export type Gate = ReturnType<typeof makeGate>
