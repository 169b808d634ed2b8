// Applies the policy to a session's tool calls, and asks in chat where it calls for that.
import type { Mode } from "@c3/core/ports/Facts"
import { allows, deniedWith, type PromptRequest, type Verdict } from "@c3/core/ports/Prompt"
import type { Decision, Launch, ToolUse } from "@c3/core/ports/Runner"
import type { Session, SessionEvent } from "@c3/core/ports/Session"
import { Config } from "@c3/core/runtime/Config"
import { Paths } from "@c3/core/runtime/Paths"
import { randomId } from "@c3/util/RandomId"
import { Deferred, Effect } from "effect"
import { needsRuling, type Workspace, rule } from "./Policy.ts"
import { privatePaths } from "./PrivatePaths.ts"
import { AlwaysRepo, type AlwaysRule, describeRule } from "./repos/AlwaysRepo.ts"
import { allowedForTurn, AuditRepo, WAITING } from "./repos/AuditRepo.ts"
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
  readonly mode: () => Mode
  readonly isPlanning: () => boolean
  readonly report: (event: SessionEvent) => Effect.Effect<void>
}

type Approvals = Pick<Launch, "approve" | "mustAsk" | "deniedPaths" | "beforeEdit" | "ask"> &
  Pick<Session, "answer">

const ALLOW: Decision = { allow: true }

const denial = (verdict: Verdict | undefined): Decision => ({
  allow: false,
  message:
    verdict?.choice === "deny" ? deniedWith(verdict.feedback) : "Nobody approved this, so it was not run.",
})

const describeGrant = (rule: AlwaysRule): string =>
  rule.kind === "shell" ? "run this exact command" : describeRule(rule)

const requestFor = (use: ToolUse, always: string | undefined, danger: string | undefined): PromptRequest => {
  const { action, changes, description, asker } = use
  return {
    kind: "permission",
    ...(action.kind === "network"
      ? { tool: "Network", input: action.host, warning: "a command in the sandbox wants to reach this host" }
      : { tool: use.tool, input: use.input }),
    ...(action.kind === "edit" && { edits: action.paths }),
    ...(changes && { changes }),
    ...(description && { description }),
    ...(always && { always }),
    ...(asker && { asker }),
    ...(danger && { warning: danger }),
  }
}

/** The policy's view of a folder, from the config as it is now. */
export const makeWorkspaces = Effect.zipWith(Config, Paths, (config, folders) => (cwd: string): Workspace => {
  const { danger_patterns: patterns, readable_keys: readable } = config.read(agentsSection)
  return { cwd, folders, secrets: privatePaths(folders, cwd, readable), patterns }
})

export const makeApprovals = Effect.gen(function* () {
  const workspaceAt = yield* makeWorkspaces
  const alwaysRules = yield* AlwaysRepo
  const audit = yield* AuditRepo

  return ({ agent, session, cwd, access, edits, mode, isPlanning, report }: Approver): Approvals => {
    const waiting = new Map<string, Deferred.Deferred<Verdict | undefined>>()
    const workspace = (): Workspace => workspaceAt(cwd)

    const ask = Effect.fnUntraced(function* (key: string, request: PromptRequest, use?: ToolUse) {
      const verdict = yield* Deferred.make<Verdict | undefined>()
      waiting.set(key, verdict)
      return yield* report({
        _tag: "PromptOpened",
        key,
        request,
        use,
        outlivesTurn: use?.asker !== undefined,
      }).pipe(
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
        mode: mode(),
        isPlanning: isPlanning(),
        ownFolder: access?.owns,
      })
      if ("allowed" in ruling) return yield* Effect.as(audit.record(call, `allowed ${ruling.allowed}`), ALLOW)
      if ("refused" in ruling) {
        yield* audit.record(call, `denied as ${ruling.refused}`)
        return { allow: false, message: `c3 denied this, as ${ruling.refused}. Do not try another way.` }
      }
      const { danger, always = [] } = ruling
      const key = randomId()
      yield* audit.record(call, WAITING, key, danger)
      const grant = always.map(describeGrant).join(", and ")
      const verdict = yield* ask(
        key,
        requestFor(use, grant && `Let ${agent} ${grant} without asking`, danger),
        use,
      )
      if (verdict?.choice === "always") for (const it of always) yield* alwaysRules.add(agent, it)
      if (verdict?.choice === "allow" && verdict.forTurn) yield* audit.settle(session, key, allowedForTurn())
      return allows(verdict) ? ALLOW : denial(verdict)
    })

    /** A host may trust its sandbox, or the person's allow rules for leaving it, where the mode does not. */
    const dependsOnMode = ({ action }: ToolUse): boolean =>
      action.kind === "shell" &&
      mode() !== "auto" &&
      (action.confinement === "leaving" || (action.confinement === "inside" && mode() !== "sandbox"))

    return {
      approve: (use) =>
        edits && use.action.kind === "edit"
          ? Effect.tap(approve(use), ({ allow }) => (allow ? edits.before(use) : edits.denied(use)))
          : approve(use),
      beforeEdit: edits?.before,
      mustAsk: (use) => access === "none" || dependsOnMode(use) || needsRuling(use, workspace()),
      deniedPaths: Effect.suspend(() => workspace().secrets.list),
      ask: (request) => (access === "none" ? Effect.succeed(undefined) : ask(randomId(), request)),
      answer: (key, verdict) =>
        Effect.suspend(() => {
          const waiter = waiting.get(key)
          return waiter ? Deferred.succeed(waiter, verdict) : Effect.succeed(false)
        }),
    }
  }
})
