// Asks an operator before a scheduled prompt runs past the monthly budget, or runs after a restore.
import { Bindings } from "@c3/agents/Bindings"
import { Costs, dollars } from "@c3/agents/Costs"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Effect } from "effect"
import type { JobRow } from "./JobRepo.ts"

export const PROMPT_OWNER = "jobs"

type Permission = "run" | "wait" | "skip"

export const isCardOf =
  (id: number) =>
  ({ key }: { readonly key: string }): boolean =>
    key.startsWith(`${id}:`)

/** `wake` is called once a card has been answered. */
export const makePermission = Effect.fnUntraced(function* (wake: Effect.Effect<void>) {
  const costs = yield* Costs
  const prompts = yield* Prompts
  const sessions = yield* Sessions
  const bindings = yield* Bindings
  /** For each job, its latest card. Prompts stores the verdict, and reports it again after a restart. */
  const cards = new Map<number, { readonly key: string; permission: Permission }>()

  const questionFor = Effect.fnUntraced(function* ({ id, route, blockedBy }: JobRow) {
    if (blockedBy === "restored")
      return {
        title: `Run job ${id} again?`,
        why: "It came back with a backup, and may have run or been cancelled since. Deny cancels it.",
      }
    // A terminal's turns do not count against the budget.
    const holder = sessions.holder(route)
    const over = (holder ? holder.info.managed : bindings.agentAt(route)) && (yield* costs.overBudget)
    if (!over) return undefined
    return {
      title: `Run job ${id} past the monthly budget?`,
      why: `This month's ${dollars(over.budgetUsd)} is used up. Deny skips this run.`,
    }
  })

  return Effect.fnUntraced(function* (job: JobRow): Effect.fn.Return<Permission> {
    const question = yield* questionFor(job)
    if (!question) {
      if (cards.delete(job.id) || job.blockedBy === "budget")
        yield* prompts.settle(PROMPT_OWNER, isCardOf(job.id), "cancelled")
      return "run"
    }
    const key = `${job.id}:${job.nextAt}`
    const known = cards.get(job.id)
    if (known?.key === key) return known.permission
    const card = { key, permission: "wait" as Permission }
    cards.set(job.id, card)
    const { title, why } = question
    const request = { kind: "confirmation", title, detail: `${why}\n\n${job.text}` } as const
    yield* prompts.open({ owner: PROMPT_OWNER, key, route: job.route, request }, (outcome) =>
      Effect.suspend(() => {
        card.permission = typeof outcome !== "string" && outcome.choice === "allow" ? "run" : "skip"
        return Effect.as(wake, true)
      }),
    )
    return card.permission
  })
})
