// What agents have spent, read from the record of turns, and the monthly budget.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import type { Usage } from "@c3/core/ports/Usage"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { TurnRepo } from "@c3/core/sessions/TurnRepo"
import { Store } from "@c3/core/store/Store"
import { count } from "@c3/util/Text"
import { localDay, momentOf, wallClock } from "@c3/util/Zone"
import { Clock, Context, Effect, Layer, Schema } from "effect"
import { agentsSection } from "./Settings.ts"

const Figure = Schema.NullOr(Schema.Number)

export const Spending = Schema.Struct({
  agent: Schema.String,
  turns: Schema.Number,
  /** Turns for which the runner reported no cost. */
  unpriced: Schema.Number,
  /** Turns whose figures are an estimate, as when they were cut short. */
  estimated: Schema.Number,
  inputTokens: Figure,
  outputTokens: Figure,
  cachedTokens: Figure,
  costUsd: Figure,
})
type Spending = typeof Spending.Type

export const PERIODS = ["today", "week", "month", "all"] as const
export type Period = (typeof PERIODS)[number]

const PERIOD_WORDS: Record<Period, RegExp> = {
  today: /^(today|day|daily)$/i,
  week: /^(week|weekly|7d)$/i,
  month: /^(month|monthly)$/i,
  all: /^(all|total|ever)$/i,
}

export const parsePeriod = (word: string): Period | undefined =>
  PERIODS.find((period) => PERIOD_WORDS[period].test(word.trim()))

/** A week is today and the six days before it. */
const periodStart = (period: Period, now: number, zone: string): number => {
  const date = wallClock(now, zone)
  const day = { today: date.getUTCDate(), week: date.getUTCDate() - 6, month: 1, all: undefined }[period]
  return day === undefined ? 0 : momentOf(Date.UTC(date.getUTCFullYear(), date.getUTCMonth(), day), zone)
}

export const dollars = (amount: number): string =>
  amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 })

type Figures = { readonly [Key in keyof Usage]?: Usage[Key] | null }

/** Tokens and cost, such as "1.2K→340 tokens (18K cached)" and "$0.04". What is not known is left out. */
export const describeUsage = (usage: Figures): ReadonlyArray<string> => {
  const { inputTokens, outputTokens, cachedTokens, costUsd, estimated } = usage
  const flow = [inputTokens, outputTokens].flatMap((it) => (it == null ? [] : compact.format(it))).join("→")
  const cached = cachedTokens ? ` (${compact.format(cachedTokens)} cached)` : ""
  const about = estimated ? "about " : ""
  return [flow && `${about}${flow} tokens${cached}`, costUsd ? about + dollars(costUsd) : ""].filter(Boolean)
}

export const describeSpending = (spending: Spending): string =>
  [
    count(spending.turns, "turn"),
    ...describeUsage({ ...spending, estimated: false }),
    ...(spending.estimated > 0 ? [`${count(spending.estimated, "turn")} estimated`] : []),
    ...(spending.unpriced === 0
      ? []
      : [spending.costUsd === null ? "no cost reported" : `${count(spending.unpriced, "turn")} not priced`]),
  ].join(" · ")

export const totalCost = (rows: ReadonlyArray<Spending>): number =>
  rows.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0)

const ALERT_PERCENTS = [100, 80, 50]

interface MonthlyBudget {
  readonly spentUsd: number
  readonly budgetUsd: number
}

const make = Effect.gen(function* () {
  const store = yield* Store
  const config = yield* Config
  const outbox = yield* Outbox
  const channels = yield* Channels
  const records = yield* TurnRepo

  const spent = Effect.fnUntraced(function* (period: Period) {
    const since = periodStart(period, yield* Clock.currentTimeMillis, config.zone())
    return (yield* records.spentSince(since)).map(({ account, ...rest }) => ({ agent: account, ...rest }))
  })

  const budget = Effect.gen(function* () {
    const budgetUsd = config.read(agentsSection).monthly_budget_usd
    return budgetUsd === undefined ? undefined : { budgetUsd, spentUsd: totalCost(yield* spent("month")) }
  })

  const alert = Effect.fnUntraced(function* ({ spentUsd, budgetUsd }: MonthlyBudget, route: RouteId) {
    const percent = ALERT_PERCENTS.find((it) => spentUsd >= (budgetUsd * it) / 100)
    const month = localDay(yield* Clock.currentTimeMillis, config.zone()).slice(0, 7)
    const [toldMonth, toldBudget, told] = (yield* store.get("budget_alert"))?.split(",") ?? []
    // A turn's final cost can be below its estimate, which must not bring an alert a second time.
    const reached = toldMonth === month && Number(toldBudget) === budgetUsd ? Number(told) : 0
    if (percent === undefined || percent <= reached) return
    yield* store.set("budget_alert", [month, budgetUsd, percent].join())
    const content = say(
      `💸 Agents have passed ${percent}% of this month's budget: ${dollars(spentUsd)} of ${dollars(budgetUsd)}. `,
      percent === 100
        ? "Unattended work now waits for your tap. Agents still answer your messages."
        : "At 100%, unattended work will wait for your tap.",
      " Send /cost to see where it went.",
    )
    yield* outbox.post(route, content, { priority: "notice", alert: true })
  }, store.transaction)

  yield* (yield* Hooks).on(
    "sessionEvent",
    Effect.fnUntraced(function* ({ session: { info, route }, event }) {
      if (info.account === undefined || !("usage" in event) || !event.usage?.costUsd) return
      const figures = yield* budget
      if (!figures) return
      const target = (yield* channels.operatorRoute())?.id ?? route ?? info.reportsTo
      if (target !== undefined) yield* alert(figures, target)
    }),
  )

  return {
    /** By agent, the most expensive first. Running turns count, and so do agents that have been deleted. */
    spent,
    /** Undefined with no `monthly_budget_usd`. */
    budget,
    /** The same once it is used up, and undefined until then. */
    overBudget: Effect.map(budget, (it) => (it && it.spentUsd >= it.budgetUsd ? it : undefined)),
  }
})

export class Costs extends Context.Tag("c3/agents/Costs")<Costs, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Costs, make)
}
