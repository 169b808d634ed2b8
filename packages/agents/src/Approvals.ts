// Applies the policy to a session's tool calls, and asks in chat where it calls for that.
import type { PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import type { Decision, Launch, ToolUse } from "@c3/core/ports/Runner"
import type { Session, SessionEvent } from "@c3/core/ports/Session"
import { Config } from "@c3/core/runtime/Config"
import { Paths } from "@c3/core/runtime/Paths"
import { randomId } from "@c3/util/RandomId"
import { Deferred, Effect } from "effect"
import { needsRuling, type Workspace, rule } from "./Policy.ts"
import { privatePaths } from "./PrivatePaths.ts"
import { describeRule, AlwaysRepo } from "./repos/AlwaysRepo.ts"
import { AuditRepo } from "./repos/AuditRepo.ts"
import { agentsSection } from "./Settings.ts"
import type { EditRecorder } from "./undo/EditRecorder.ts"

export type Access = { readonly owns: string } | "none" | undefined

interface Approver {
  readonly agent: string
  readonly session: string
  readonly cwd: string
  readonly access: Access
  readonly edits: EditRecorder | undefined
  /** Read at each call, so that a change of mode holds at once. */
  readonly auto: () => boolean
  readonly report: (event: SessionEvent) => Effect.Effect<void>
}

type Approvals = Pick<Launch, "approve" | "mustAsk" | "deniedPaths" | "beforeEdit" | "ask"> &
  Pick<Session, "answer">

const ALLOW: Decision = { allow: true }

const denial = (verdict: Verdict | undefined): Decision => ({
  allow: false,
  message:
    verdict?.choice === "deny"
      ? `The user denied this from chat${verdict.feedback ? `, and said: ${verdict.feedback}` : "."}`
      : "Nobody approved this, so it was not run.",
})

export const makeApprovals = Effect.gen(function* () {
  const config = yield* Config
  const folders = yield* Paths
  const alwaysRules = yield* AlwaysRepo
  const audit = yield* AuditRepo

  return ({ agent, session, cwd, access, edits, auto, report }: Approver): Approvals => {
    const waiting = new Map<string, Deferred.Deferred<Verdict | undefined>>()
    const workspace = (): Workspace => {
      const { danger_patterns: patterns, readable_keys: readable } = config.read(agentsSection)
      const secrets = privatePaths(folders, cwd, readable)
      return { cwd, folders, secrets, patterns }
    }

    const ask = Effect.fnUntraced(function* (key: string, request: PromptRequest, outlivesTurn: boolean) {
      const verdict = yield* Deferred.make<Verdict | undefined>()
      waiting.set(key, verdict)
      return yield* report({ _tag: "PromptOpened", key, request, outlivesTurn }).pipe(
        Effect.zipRight(Deferred.await(verdict)),
        Effect.ensuring(Effect.sync(() => waiting.delete(key))),
        Effect.onInterrupt(() => report({ _tag: "PromptSettled", key, closure: "cancelled" })),
      )
    })

    const approve = Effect.fnUntraced(function* (use: ToolUse): Effect.fn.Return<Decision> {
      const call = { agent, session, use }
      if (access === "none") {
        yield* audit.record(call, "denied as this session has no tools")
        return { allow: false, message: "This session has no tools. Answer from the prompt alone." }
      }
      const ruling = rule(use, {
        ...workspace(),
        alwaysRules: yield* alwaysRules.list(agent),
        auto: auto(),
        ownFolder: access?.owns,
      })
      if ("allowed" in ruling) return yield* Effect.as(audit.record(call, `allowed ${ruling.allowed}`), ALLOW)
      if ("refused" in ruling) {
        yield* audit.record(call, `denied as ${ruling.refused}`)
        return { allow: false, message: `c3 denied this, as ${ruling.refused}. Do not try another way.` }
      }
      const { danger, always } = ruling
      const key = randomId()
      yield* audit.record(call, "waiting for a tap", key, danger)
      const grant = always?.kind === "shell" ? "run this exact command" : always && describeRule(always)
      const request: PromptRequest = {
        kind: "permission",
        tool: use.tool,
        input: use.input,
        ...(use.action.kind === "edit" && { edits: use.action.paths }),
        ...(grant && { always: `Let ${agent} ${grant} without asking` }),
        ...(use.asker && { asker: use.asker }),
        ...(danger && { warning: danger }),
      }
      const verdict = yield* ask(key, request, use.asker !== undefined)
      if (verdict?.choice === "always" && always) yield* alwaysRules.add(agent, always)
      return verdict?.choice === "allow" || verdict?.choice === "always" ? ALLOW : denial(verdict)
    })

    return {
      approve: (use) =>
        edits && use.action.kind === "edit"
          ? Effect.tap(approve(use), ({ allow }) => (allow ? edits.before(use) : edits.denied(use)))
          : approve(use),
      beforeEdit: edits?.before,
      mustAsk: (use) => access === "none" || needsRuling(use, workspace()),
      deniedPaths: Effect.suspend(() => workspace().secrets.list),
      ask: (request) => (access === "none" ? Effect.succeed(undefined) : ask(randomId(), request, false)),
      answer: (key, verdict) =>
        Effect.suspend(() => {
          const waiter = waiting.get(key)
          return waiter ? Deferred.succeed(waiter, verdict) : Effect.succeed(false)
        }),
    }
  }
})
