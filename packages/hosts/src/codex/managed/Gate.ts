// Codex runs a command unasked inside its sandbox, or if a rule allows it, so a hook shows c3 each one first.
import { type Launch, runnerError, type ToolUse } from "@c3/core/ports/Runner"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { resolve } from "node:path"
import { commandFrom } from "../../shared/CallCards.ts"
import { decoder } from "../../shared/Decoder.ts"
import type { Client } from "../protocol/Client.ts"
import { SERVER_NAME, TOOL_TIMEOUT_SECONDS } from "../protocol/Home.ts"
import { recordedCall } from "../protocol/Rollout.ts"
import type { Sandbox } from "./Sandbox.ts"

const block = (reason: string): string => JSON.stringify({ decision: "block", reason })

const UNCHECKED = block("c3 could not check this command, so it was not run.")
const fields =
  'id="${tool_use_id}",tool="${tool_name}",turn="${turn_id}",cwd="${cwd}",record="${transcript_path}",command="${tool_input.command}"'
const input = `{${fields},when_alone=${JSON.stringify(UNCHECKED)}}`
const handler = `{type="mcp_tool",server="${SERVER_NAME}",tool="hook",input=${input},timeout=${TOOL_TIMEOUT_SECONDS}}`

/** Adds the hook to this server alone, beside the person's own. In a sandbox Codex would also patch files unasked. */
export const gateArguments = ({ sandbox }: Launch): ReadonlyArray<string> => [
  "-c",
  `hooks.PreToolUse=[{matcher="^(Bash${sandbox ? "|apply_patch" : ""})$",hooks=[${handler}]}]`,
]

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

const Call = Schema.Struct({
  id: Schema.String,
  tool: Schema.String,
  turn: Schema.String,
  cwd: Schema.String,
  record: Schema.NullishOr(Schema.String),
  command: Schema.String,
})
const decodeCall = decoder(Call)

const PATCHED_FILE = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm
const MOST_REMEMBERED = 200

const patchOf = ({ id, cwd, command }: typeof Call.Type): ToolUse => {
  const paths = [...command.matchAll(PATCHED_FILE)].map(([, path = ""]) => resolve(cwd, path.trim()))
  return { id, tool: "Patch", input: command, action: { kind: "edit", paths } }
}

/** What the hook saw of a call, for when Codex asks about it too. */
interface Seen {
  /** The use that the policy allowed. Undefined if it did not have to be asked. */
  readonly allowed: ToolUse | undefined
  /** The call is known not to have asked to leave the sandbox. */
  readonly staysInside: boolean
}

/** Runs before a card, and tells whose turn this is. */
type Origin = (
  turn: string,
) => Effect.Effect<{ readonly threadId: string; readonly asker?: string | undefined }>

export const makeGate = (launch: Launch, sandbox: Sandbox | undefined, originOf: Origin) => {
  const seen = new Map<string, Seen>()

  const judge = Effect.fnUntraced(function* (args: unknown) {
    const call = decodeCall(args)
    if (!call) return UNCHECKED
    const { id, turn } = call
    const isPatch = call.tool !== "Bash"
    const recorded = sandbox && !isPatch ? yield* recordedCall(call.record ?? undefined, id) : undefined
    const confinement = sandbox && (recorded?.leaves || (yield* sandbox.isOnline) ? "leaving" : "inside")
    const command = commandFrom(launch.program.cwd, call.cwd, call.command)
    const shell: ToolUse = {
      id,
      tool: "Shell",
      input: command,
      description: recorded?.justification,
      action: { kind: "shell", command, sandboxed: true, ...(confinement && { confinement }) },
    }
    const use = isPatch ? patchOf(call) : recorded?.leaves || launch.mustAsk(shell) ? shell : undefined
    if (use) {
      const { threadId, asker } = yield* originOf(turn)
      const decision = yield* launch.approve({ ...use, asker })
      if (!decision.allow) return block(decision.message)
      if (!isPatch && confinement === "leaving") yield* sandbox?.letOut(threadId, id) ?? Effect.void
    }
    seen.set(id, { allowed: use, staysInside: recorded?.leaves === false })
    for (const old of seen.keys()) if (seen.size > MOST_REMEMBERED) seen.delete(old)
    return ""
  })

  return {
    // Codex runs the command when a hook fails.
    hook: (args: unknown) =>
      Effect.catchAllDefect(judge(args), (defect) =>
        Effect.as(Effect.logError("The check of a command crashed", defect), UNCHECKED),
      ),
    /** Tells once, so that a second request about the same call is judged afresh. */
    take: (id: string): Seen | undefined => {
      const found = seen.get(id)
      seen.delete(id)
      return found
    },
  }
}

export type Gate = ReturnType<typeof makeGate>
