// What agents have spent, what Always allows them, and which tools they have called.
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, code, type Piece, say } from "@c3/core/ports/Content"
import { option, optionalWord, wholeNumber, word } from "@c3/core/runtime/CliCommand"
import { commandButton, isOutdated } from "@c3/core/runtime/Commands"
import { type Caller, operation } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { age, foldName, preview, spellOutInvisible } from "@c3/util/Text"
import { phraseOf, wordsOf } from "@c3/util/Words"
import { showTimestamp, zoneOf } from "@c3/util/Zone"
import { Array as Arrays, Clock, Effect, Schema } from "effect"
import { Agents } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"
import { agentFor } from "../chat/Target.ts"
import {
  Costs,
  describeSpending,
  dollars,
  parsePeriod,
  type Period,
  PERIODS,
  Spending,
  totalCost,
} from "../Costs.ts"
import { describeRule, AlwaysRepo } from "../repos/AlwaysRepo.ts"
import { AuditEntry, AuditRepo } from "../repos/AuditRepo.ts"

const AUDIT_LINES = 15
const RULES_SHOWN = 24
const TITLES: Record<Period, string> = {
  today: "Today",
  week: "Last 7 days",
  month: "This month",
  all: "All time",
}

const markOf = ({ verdict, danger }: AuditEntry): string =>
  (danger ? "⛔" : "") + (verdict.startsWith("allowed") ? "✅" : verdict.startsWith("denied") ? "❌" : "▫️")

const Name = Schema.optional(Schema.String)

const columns = (rows: Parameters<typeof table>[0], ifEmpty: string): string =>
  table(rows).join("\n") || ifEmpty

/** The name of an agent, or of a deleted one whose costs or audit are still on record. */
const recordedName = Effect.fnUntraced(function* (given: string | undefined) {
  if (given === undefined) return undefined
  const [agents, audit, costs] = yield* Effect.all([Agents, AuditRepo, Costs])
  const name = foldName(given)
  const isKnown =
    agents.find(name) !== undefined ||
    (yield* audit.latest(name, 1)).length > 0 ||
    (yield* costs.spent("all")).some(({ agent }) => agent === name)
  return isKnown ? name : (yield* agents.get(given)).name
})

const PeriodName = Schema.Literal(...PERIODS)

const CostQuery = Schema.Struct({ name: Name, periods: Schema.Array(PeriodName) })

const cost = operation({
  name: "agents/cost",
  input: CostQuery,
  output: Schema.Array(Schema.Struct({ period: PeriodName, rows: Schema.Array(Spending) })),
  run: Effect.fnUntraced(function* ({ name, periods }: typeof CostQuery.Type) {
    const [agent, { spent }] = yield* Effect.all([recordedName(name), Costs])
    return yield* Effect.forEach(periods, (period) =>
      Effect.map(spent(period), (all) => ({
        period,
        rows: all.filter((it) => !agent || it.agent === agent),
      })),
    )
  }),
})
  .chat({
    name: "cost",
    usage: `[AGENT] [${PERIODS.join("|")}]`,
    section: "agents",
    summary: "See what agents have used",
    details:
      "Where an agent reports no cost, only tokens are shown. A turn that was cut short counts as far as it got, as an estimate. Turns in a terminal are not counted.",
    parse: Effect.fnUntraced(function* ({ args }) {
      const agents = yield* Agents
      const words = wordsOf(args)
      const [name, ...extra] = words.filter((it) => agents.find(it) ?? !parsePeriod(it))
      if (extra.length > 0)
        return yield* refuse(`Give an agent and one of ${PERIODS.join(", ")}, as in: /cost backend week`)
      const asked = words.flatMap((it) => (it === name ? [] : (parsePeriod(it) ?? [])))
      return { name, periods: asked.length > 0 ? asked : (["today", "month"] as const) }
    }),
    show: Effect.fnUntraced(function* (periods) {
      const pieces: Array<Piece> = []
      for (const { period, rows } of periods) {
        pieces.push(pieces.length > 0 ? "\n\n" : "", bold(TITLES[period]))
        if (rows.length === 0) pieces.push(": no turns")
        else if (rows.length > 1 && totalCost(rows) > 0) pieces.push(`: ${dollars(totalCost(rows))}`)
        pieces.push(...rows.map((row) => `\n${row.agent}: ${describeSpending(row)}`))
      }
      const budget = yield* (yield* Costs).budget
      if (budget) {
        const percent = Math.floor((budget.spentUsd / budget.budgetUsd) * 100)
        pieces.push(`\n\nAll agents have used ${percent}% of the month's ${dollars(budget.budgetUsd)}.`)
      }
      return say(...pieces)
    }),
  })
  .cli({
    name: "cost",
    summary: "Print what agents have used",
    params: {
      name: optionalWord("NAME"),
      period: option("period", "PERIOD", "today, week, month (the default) or all"),
    },
    parse: Effect.fnUntraced(function* ({ name, period = "month" }) {
      return {
        name,
        periods: [parsePeriod(period) ?? (yield* refuse(`The period is one of: ${PERIODS.join(", ")}.`))],
      }
    }),
    json: ([only]) => only?.rows.map((it) => ({ ...it, summary: describeSpending(it) })),
    show: ([only]) =>
      columns(only?.rows.map((it) => [it.agent, describeSpending(it)]) ?? [], "No turns in that period."),
  })

const AlwaysQuery = Schema.Struct({ name: Schema.String, revoke: Schema.optional(Schema.String) })

const always = operation({
  name: "agents/always",
  input: AlwaysQuery,
  output: Schema.Struct({
    name: Schema.String,
    /** Those that remain. */
    rules: Schema.Array(Schema.Struct({ id: Schema.Number, grant: Schema.String })),
    /** Revoke all was tapped under a list that lacks the newest rule. */
    isStale: Schema.Boolean,
  }),
  run: Effect.fnUntraced(function* ({ name: given, revoke }: typeof AlwaysQuery.Type, caller: Caller) {
    const [{ name }, repo] = yield* Effect.all([(yield* Agents).get(given), AlwaysRepo])
    const newest = String((yield* repo.list(name)).at(-1)?.id)
    const isStale = revoke === "all" && caller.via === "chat" && isOutdated(caller, newest)
    if (revoke !== undefined && !isStale) {
      const id = /^all$/i.test(revoke) ? "all" : Number(revoke.replace(/^#/, "")) || 0
      if ((yield* repo.remove(name, id)).length === 0 && id !== "all")
        return yield* refuse(`${name} has no Always number ${revoke}. Give a number from its list, or all.`)
    }
    const rules = (yield* repo.list(name)).map((it) => ({ id: it.id, grant: describeRule(it) }))
    return { name, rules, isStale }
  }),
})
  .chat({
    name: "always",
    usage: "[AGENT] [revoke NUMBER|all]",
    section: "agents",
    summary: "List or revoke what Always has allowed",
    parse: Effect.fnUntraced(function* ({ route, args }) {
      const words = wordsOf(args)
      const at = words.findIndex((it) => /^revoke$/i.test(it))
      const { name } = yield* agentFor(route, at === 0 ? undefined : words[0])
      return { name, revoke: at >= 0 ? (words[at + 1] ?? "") : undefined }
    }),
    show: ({ name, rules, isStale }, invocation) => {
      if (rules.length === 0)
        return inPlace(invocation, say(bold(name), " has nothing allowed by an Always button."))
      const listed = rules.slice(-RULES_SHOWN)
      const shows = { subject: `grants:${name}`, version: String(rules.at(-1)?.id) }
      const buttons = [...listed.map(({ id }) => id), "all"].map((id) =>
        commandButton(`Revoke ${id}`, `/always ${name} revoke ${id}`, id === "all" ? shows : undefined),
      )
      const text = say(
        isStale ? "The list has changed, so nothing was revoked.\n\n" : "",
        bold(name),
        " may do these without asking:",
        ...listed.flatMap(({ id, grant }) => [`\n${id}. `, code(preview(spellOutInvisible(grant), 120))]),
        ...(rules.length > listed.length ? ["\nFor the earlier ones, run ", code(`c3 always ${name}`)] : []),
      )
      return inPlace(invocation, { ...text, buttons: Arrays.chunksOf(buttons, 3) })
    },
  })
  .cli({
    name: "always",
    summary: "List or revoke what Always has allowed an agent",
    params: { name: word("NAME"), revoke: option("revoke", "NUMBER", "Revoke one, or all") },
    json: ({ rules }) => rules,
    show: ({ rules }) =>
      columns(
        rules.map(({ id, grant }) => [id, grant]),
        "Nothing is allowed by an Always button.",
      ),
  })

const NO_CALLS = "No tool call is on record."

const AuditQuery = Schema.Struct({ name: Name, limit: Schema.Int })

const audit = operation({
  name: "agents/audit",
  input: AuditQuery,
  output: Schema.Array(AuditEntry),
  run: Effect.fnUntraced(function* ({ name, limit }: typeof AuditQuery.Type) {
    if (limit < 1) return yield* refuse("The limit must be at least 1.")
    return yield* (yield* AuditRepo).latest(yield* recordedName(name), limit)
  }),
})
  .chat({
    name: "audit",
    usage: "[AGENT]",
    section: "agents",
    summary: "See the latest tool calls, and who allowed them",
    details: "⛔ marks a call that c3 found dangerous.",
    parse: Effect.fnUntraced(function* ({ route, args }) {
      const own = route.kind === "topic" ? (yield* Bindings).agentAt(route.id) : undefined
      return { name: args === "" ? own?.name : phraseOf(args), limit: AUDIT_LINES }
    }),
    show: Effect.fnUntraced(function* (entries) {
      const now = yield* Clock.currentTimeMillis
      const lines = entries.flatMap((entry, index) => [
        `${index > 0 ? "\n" : ""}${markOf(entry)} ${age(now - entry.at)} ago, ${entry.agent}: ${preview(entry.tool, 40)} `,
        code(preview(entry.detail, 100) || "…"),
        ` ${entry.verdict}`,
      ])
      return lines.length > 0 ? say(...lines) : say(NO_CALLS)
    }),
  })
  .cli({
    name: "audit",
    summary: "Print agents' tool calls, and who allowed them",
    params: { name: optionalWord("NAME"), limit: option("limit", "N", "How many; 50 by default") },
    json: true,
    parse: ({ name, limit = "50" }) =>
      Effect.map(wholeNumber("--limit", limit), (it) => ({ name, limit: it })),
    show: (entries, _, caller) => {
      const zone = zoneOf(caller)
      const rows = entries.map((it) => [
        showTimestamp(it.at, zone),
        it.agent,
        it.verdict + (it.danger ? " (guarded)" : ""),
        it.tool,
        preview(it.detail, 200),
      ])
      return columns(rows, NO_CALLS)
    },
  })

export const recordOperations = [cost, always, audit]
