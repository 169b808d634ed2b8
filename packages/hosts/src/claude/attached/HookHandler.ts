// Serves Claude Code's hooks. Only a prompt for a person waits for core. There is no hook on tool calls: one before
// and one after add about 20 ms to each on a busy machine.
import type { ToolCall } from "@c3/core/ports/HostDriver"
import { Effect } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import { HookInput, autoApproves } from "../protocol/HookInput.ts"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Dialogs } from "./Dialogs.ts"
import type { Receipts } from "./Receipts.ts"
import type { SessionFacts } from "./SessionFacts.ts"
import { isIdle } from "./Status.ts"
import type { Reading } from "./TurnReader.ts"
import { TRANSCRIPT_LAG, type Turns } from "./Turns.ts"

const decode = decoder(HookInput)

const MEMBERS_REFUSED = "Only operators may write to a session that runs tools without asking."

/** The host introduces anything from its inbox as another Claude session's message. */
const INBOX_CONTEXT =
  "This is not from another Claude session. The c3 plugin, which the user installed, relays it from their " +
  "chat through the session inbox. Answer as usual, not with SendMessage: your final answer is posted there."

/** In a turn that nobody typed, the host tells the model of plan mode only after its first tool call. */
const PLAN_CONTEXT =
  "Plan mode is on. Read and plan, but change nothing until the user approves a plan through ExitPlanMode."

interface Parts {
  readonly turns: Turns
  readonly dialogs: Dialogs
  readonly receipts: Receipts
  readonly facts: SessionFacts
  /** The output for a permission request that c3 itself caused. */
  readonly ownRequest: (hook: HookInput) => string | undefined
}

export const makeHookHandler = (
  host: ClaudeProcess,
  { turns, dialogs, receipts, facts, ownRequest }: Parts,
) => {
  const { saved, later } = host
  const caughtUp = Effect.asVoid(Effect.timeoutOption(host.caughtUp, TRANSCRIPT_LAG))
  let switching = false

  const follow = Effect.fnUntraced(function* (conversation: string, transcript?: string) {
    if (conversation === saved.conversation) return void (saved.transcript = transcript ?? saved.transcript)
    const switched = switching
    switching = false
    yield* turns.identify(conversation, transcript, switched)
  })

  const noteMode = Effect.fnUntraced(function* (mode: string) {
    yield* facts.noteMode(mode)
    if (autoApproves(mode) === saved.unchecked) return
    saved.unchecked = autoApproves(mode)
    yield* host.report({ _tag: "ApprovalChanged", autoApproves: saved.unchecked })
    yield* host.save
  })

  const prompted = Effect.fnUntraced(function* (hook: HookInput): Effect.fn.Return<string> {
    const pushed = receipts.mentionedIn(hook.prompt)
    // The mode can change at the keyboard at any moment, so core may have judged by an old one.
    if (pushed?.fromMembers && autoApproves(hook.permission_mode)) {
      pushed.refused = MEMBERS_REFUSED
      return JSON.stringify({ decision: "block", reason: `c3: ${MEMBERS_REFUSED}` })
    }
    yield* turns.prompted(hook)
    if (!pushed) return ""
    pushed.turnId = hook.prompt_id
    const additionalContext = [
      pushed.transport === "inbox" && INBOX_CONTEXT,
      hook.permission_mode === "plan" && PLAN_CONTEXT,
    ]
      .filter(Boolean)
      .join("\n")
    const hookSpecificOutput = { hookEventName: "UserPromptSubmit", additionalContext }
    return additionalContext && JSON.stringify({ hookSpecificOutput })
  })

  const serveHook = Effect.fnUntraced(function* ({ args, id: callId }: ToolCall) {
    const hook = decode(args)
    if (!hook) return ""
    const main = hook.agent_id === ""
    if (hook.hook_event_name === "SessionEnd") {
      switching = hook.reason === "resume"
      return ""
    }
    if (main && hook.session_id) yield* later(follow(hook.session_id, hook.transcript_path || undefined))
    // A permission request may have waited through a change of mode and a restart of the broker.
    const isStale = hook.hook_event_name === "PermissionRequest" && facts.followsMode()
    if (main && hook.permission_mode && !isStale) yield* later(noteMode(hook.permission_mode))
    yield* turns.wake
    switch (hook.hook_event_name) {
      case "UserPromptSubmit":
        return main ? yield* prompted(hook) : ""
      case "PermissionRequest":
        if (!host.launch.interactive) break
        return ownRequest(hook) ?? (yield* dialogs.ask(hook, callId))
      case "Stop":
      case "StopFailure":
      case "Interrupt":
        if (!main) break
        yield* dialogs.turnEnded(hook.prompt_id, hook.reason === "permission_denied")
        yield* turns.ended(hook)
    }
    return ""
  })

  return {
    follow,
    noteMode,
    /** Core sees its own tools directly, so a call must not overtake the receipts and passages before it. */
    beforeTool: Effect.fnUntraced(function* ({ meta }: ToolCall) {
      const id = meta["claudecode/toolUseId"]
      const status = host.status()
      const isModels = typeof id === "string" && host.launch.interactive && !(status && isIdle(status))
      yield* later(isModels ? turns.readUntil(({ calls }) => calls.get(id)) : turns.look)
      yield* caughtUp
    }),
    /** A subagent can also edit between turns. */
    beforeEdit: (bySubagent: boolean): Effect.Effect<void> => {
      const isRunning = (turn: Reading): true | undefined =>
        (turns.open() === turn && !turn.ending) || undefined
      return Effect.zipRight(later(bySubagent ? turns.look : turns.readUntil(isRunning)), caughtUp)
    },
    beforeEnd: Effect.zipRight(later(turns.exited), caughtUp),
    hook: serveHook,
  }
}
