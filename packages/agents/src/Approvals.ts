import type { PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import type { Decision, Launch, ToolUse } from "@c3/core/ports/Runner"
import type { Session, SessionEvent } from "@c3/core/ports/Session"
// Applies the policy to a session's tool calls, and asks in chat where it calls for that.
import { Config } from "@c3/core/runtime/Config"
import { Paths } from "@c3/core/runtime/Paths"
import { randomId } from "@c3/util/RandomId"
import { Deferred, Effect } from "effect"
import { Audit } from "./Audit.ts"
import { describeGrant, Grants } from "./Grants.ts"
import { needsRuling, type Place, rule } from "./Policy.ts"
import { privatePaths } from "./PrivatePaths.ts"
import { agentsSection } from "./Settings.ts"

export type Access = { readonly owns: string } | "none" | undefined

/** Hears of each call that may edit files, so that Undo can copy them first. */
export interface EditWatcher {
  readonly before: (use: ToolUse) => Effect.Effect<void>
  readonly denied: (use: ToolUse) => Effect.Effect<void>
}

export interface Approver {
  readonly agent: string
  readonly session: string
  readonly cwd: string
  readonly access: Access
  readonly edits: EditWatcher | undefined
  /** Read at each call, so that a change of mode holds at once. */
  readonly auto: () => boolean
  readonly report: (event: SessionEvent) => Effect.Effect<void>
}

export type Approvals = Pick<Launch, "approve" | "mustAsk" | "deniedPaths" | "beforeEdit" | "ask"> &
  Pick<Session, "answer">

const ALLOW: Decision = { allow: true }

const denial = (verdict: Verdict | undefined): Decision => ({
  allow: false,
  message:
    verdict?.choice === "deny"
      ? `The user denied this from chat${verdict.feedback ? `, and said: ${verdict.feedback}` : "."}`
      : "Nobody approved this, so it was not run.",
})

/** Applies the policy to one session's tool calls, with a card where it calls for one. */
export const makeApprovals = Effect.gen(function* () {
  const config = yield* Config
  const folders = yield* Paths
  const grants = yield* Grants
  const audit = yield* Audit

  return ({ agent, session, cwd, access, edits, auto, report }: Approver): Approvals => {
    const waiting = new Map<string, Deferred.Deferred<Verdict | undefined>>()
    const place = (): Place => {
      const { danger_patterns: patterns, readable_keys: readable } = config.read(agentsSection)
      const secrets = privatePaths(folders, cwd, readable)
      return { cwd, folders, secrets, patterns: patterns.map((pattern) => new RegExp(pattern, "i")) }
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
        yield* audit.refused(call, "as this session has no tools")
        return { allow: false, message: "This session has no tools. Answer from the prompt alone." }
      }
      const ruling = rule(use, {
        ...place(),
        grants: yield* grants.list(agent),
        auto: auto(),
        ownFolder: access?.owns,
      })
      if ("allowed" in ruling) return yield* Effect.as(audit.allowed(call, ruling.allowed), ALLOW)
      if ("refused" in ruling) {
        yield* audit.refused(call, `as ${ruling.refused}`)
        return { allow: false, message: `c3 denied this, as ${ruling.refused}. Do not try another way.` }
      }
      const { danger, always } = ruling
      const key = randomId()
      yield* audit.asked(call, key, danger)
      const grant = always?.kind === "shell" ? "run this exact command" : always && describeGrant(always)
      const request: PromptRequest = {
        kind: "permission",
        tool: use.tool,
        input: use.input,
        ...(use.action.kind === "edit" ? { edits: use.action.paths } : {}),
        ...(grant ? { always: `Let ${agent} ${grant} without asking` } : {}),
        ...(use.asker ? { asker: use.asker } : {}),
        ...(danger ? { warning: danger } : {}),
      }
      const verdict = yield* ask(key, request, use.asker !== undefined)
      if (verdict?.choice === "always" && always) yield* grants.add(agent, always)
      return verdict?.choice === "allow" || verdict?.choice === "always" ? ALLOW : denial(verdict)
    })

    return {
      approve: (use) =>
        edits && use.action.kind === "edit"
          ? Effect.tap(approve(use), ({ allow }) => (allow ? edits.before(use) : edits.denied(use)))
          : approve(use),
      beforeEdit: edits?.before,
      mustAsk: (use) => access === "none" || needsRuling(use, place()),
      deniedPaths: Effect.suspend(() => place().secrets.list),
      ask: (request) => (access === "none" ? Effect.succeed(undefined) : ask(randomId(), request, false)),
      answer: (key, verdict) =>
        Effect.suspend(() => {
          const waiter = waiting.get(key)
          return waiter ? Deferred.succeed(waiter, verdict) : Effect.succeed(false)
        }),
    }
  }
})
