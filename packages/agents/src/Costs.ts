import { Channels } from "@c3/core/Channels"
import { Config } from "@c3/core/Config"
import { say } from "@c3/core/Content"
import { Hooks } from "@c3/core/Hooks"
import { Outbox } from "@c3/core/Outbox"
import type { Usage } from "@c3/core/Session"
import { Store } from "@c3/core/Store"
import { count } from "@c3/core/Text"
import { localDay, momentOf, wallClock } from "@c3/core/Zone"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import type { Spending } from "./Api.ts"
import { agentsSection } from "./Settings.ts"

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
  const { inputTokens, outputTokens, cachedTokens, costUsd } = usage
  const flow = [inputTokens, outputTokens].flatMap((it) => (it == null ? [] : compact.format(it))).join("→")
  const cached = cachedTokens ? ` (${compact.format(cachedTokens)} cached)` : ""
  return [flow && `${flow} tokens${cached}`, costUsd ? dollars(costUsd) : ""].filter(Boolean)
}

export const describeSpending = (spending: Spending): string =>
  [
    count(spending.turns, "turn"),
    ...describeUsage(spending),
    ...(spending.unpriced === 0
      ? []
      : [spending.costUsd === null ? "no cost reported" : `${count(spending.unpriced, "turn")} not priced`]),
  ].join(" · ")

export const addUsage = (total: Usage, turn: Usage): Usage => {
  const sum = (key: Exclude<keyof Usage, "estimated">): number | undefined =>
    turn[key] === undefined ? total[key] : (total[key] ?? 0) + turn[key]
  return {
    inputTokens: sum("inputTokens"),
    outputTokens: sum("outputTokens"),
    cachedTokens: sum("cachedTokens"),
    costUsd: sum("costUsd"),
    contextPercent: turn.contextPercent ?? total.contextPercent,
  }
}

const ALERT_PERCENTS = [100, 80, 50]
const KEEP = Duration.days(730)

/** What every managed turn used, and the monthly budget's alerts. */
export class Costs extends Context.Tag("c3/agents/Costs")<
  Costs,
  {
    /** An alert goes to the operator, or failing that to `route`. */
    readonly record: (agent: string, usage: Usage, route: number | undefined) => Effect.Effect<void>
    readonly spent: (period: Period) => Effect.Effect<ReadonlyArray<Spending>>
    /** This month's figures once they have reached `monthly_budget_usd`. Undefined until then, or with no budget. */
    readonly overBudget: Effect.Effect<{ readonly spentUsd: number; readonly budgetUsd: number } | undefined>
  }
>() {
  static readonly layer = Layer.effect(
    Costs,
    Effect.gen(function* () {
      const store = yield* Store
      const config = yield* Config
      const outbox = yield* Outbox
      const channels = yield* Channels

      const spent = Effect.fnUntraced(function* (period: Period) {
        return yield* store.sql<Spending>`
          select agent, count(*) as turns, count(*) - count(cost_usd) as unpriced, sum(input_tokens) as inputTokens,
            sum(output_tokens) as outputTokens, sum(cached_tokens) as cachedTokens, sum(cost_usd) as costUsd
          from agent_usage where at >= ${periodStart(period, yield* Clock.currentTimeMillis, config.zone())}
          group by agent order by costUsd desc, agent`
      })

      const alert = Effect.fnUntraced(function* (budget: number, route: number) {
        const total = (yield* spent("month")).reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0)
        const percent = ALERT_PERCENTS.find((it) => total >= (budget * it) / 100)
        const month = localDay(yield* Clock.currentTimeMillis, config.zone()).slice(0, 7)
        const mark = [month, budget, percent].join()
        if (percent === undefined || (yield* store.get("budget_alert")) === mark) return
        yield* store.set("budget_alert", mark)
        const content = say(
          `💸 Agents have passed ${percent}% of this month's budget: ${dollars(total)} of ${dollars(budget)}. `,
          "Nothing is stopped. Send /cost to see where it went.",
        )
        yield* outbox.post(route, content, { priority: "notice", alert: true })
      }, store.transaction)

      yield* (yield* Hooks).on("housekeeping", () =>
        Effect.flatMap(
          Clock.currentTimeMillis,
          (now) => store.sql`delete from agent_usage where at < ${now - Duration.toMillis(KEEP)}`,
        ),
      )

      return Costs.of({
        spent,
        overBudget: Effect.map(spent("month"), (rows) => {
          const budgetUsd = config.read(agentsSection).monthly_budget_usd
          const spentUsd = rows.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0)
          return budgetUsd !== undefined && spentUsd >= budgetUsd ? { spentUsd, budgetUsd } : undefined
        }),
        record: Effect.fnUntraced(function* (agent, usage, route) {
          const tokens = (amount: number | undefined): number | null =>
            amount === undefined ? null : Math.round(amount)
          yield* store.sql`
            insert into agent_usage values (${agent}, ${yield* Clock.currentTimeMillis}, ${tokens(usage.inputTokens)},
              ${tokens(usage.outputTokens)}, ${tokens(usage.cachedTokens)}, ${usage.costUsd ?? null})`
          const budget = config.read(agentsSection).monthly_budget_usd
          if (budget === undefined || !usage.costUsd) return
          const target = (yield* channels.operatorRoute())?.id ?? route
          if (target !== undefined) yield* alert(budget, target)
        }),
      })
    }),
  )
}
