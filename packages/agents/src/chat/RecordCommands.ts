import { bold, code, type Piece, say } from "@c3/core/ports/Content"
import { commandButton, Commands, type Invocation, isOutdated } from "@c3/core/runtime/Commands"
import { refuse } from "@c3/util/Refusal"
import { age, preview, spellOutInvisible } from "@c3/util/Text"
import { joinWords, splitWords } from "@c3/util/Words"
import { Array as Arrays, Clock, Effect } from "effect"
import { Agents } from "../Agents.ts"
import type { AuditEntry } from "../Api.ts"
import { Audit } from "../Audit.ts"
import { Bindings } from "../Bindings.ts"
import { Costs, describeSpending, dollars, parsePeriod, type Period, PERIODS, totalCost } from "../Costs.ts"
import { describeGrant, Grants } from "../Grants.ts"
import { makeRoster } from "../Roster.ts"
import { makeChatHelpers, SECTION } from "./Helpers.ts"

const AUDIT_LINES = 15
const GRANTS_SHOWN = 24
const TITLES: Record<Period, string> = {
  today: "Today",
  week: "Last 7 days",
  month: "This month",
  all: "All time",
}

const markOf = ({ verdict, danger }: AuditEntry): string =>
  (danger ? "⛔" : "") + (verdict.startsWith("allowed") ? "✅" : verdict.startsWith("denied") ? "❌" : "▫️")

export const registerRecordCommands = Effect.gen(function* () {
  const agents = yield* Agents
  const bindings = yield* Bindings
  const audit = yield* Audit
  const costs = yield* Costs
  const grants = yield* Grants
  const roster = yield* makeRoster
  const { target, inPlace } = yield* makeChatHelpers

  const cost = Effect.fnUntraced(function* ({ args }: Invocation) {
    const words = splitWords(args).map(({ text }) => text)
    const [name, ...extra] = words.filter((word) => agents.find(word) ?? !parsePeriod(word))
    if (extra.length > 0)
      return yield* refuse(`Give an agent and one of ${PERIODS.join(", ")}, as in: /cost backend week`)
    const agent = name === undefined ? undefined : yield* roster.recordedName(name)
    const asked = words.flatMap((word) => (word === name ? [] : (parsePeriod(word) ?? [])))
    const pieces: Array<Piece> = []
    for (const period of asked.length > 0 ? asked : (["today", "month"] as const)) {
      const rows = (yield* costs.spent(period)).filter((it) => !agent || it.agent === agent)
      pieces.push(pieces.length > 0 ? "\n\n" : "", bold(TITLES[period]))
      if (rows.length === 0) pieces.push(": no turns")
      else if (rows.length > 1 && totalCost(rows) > 0) pieces.push(`: ${dollars(totalCost(rows))}`)
      pieces.push(...rows.map((row) => `\n${row.agent}: ${describeSpending(row)}`))
    }
    const budget = yield* costs.budget
    if (budget) {
      const percent = Math.floor((budget.spentUsd / budget.budgetUsd) * 100)
      pieces.push(`\n\nAll agents have used ${percent}% of the month's ${dollars(budget.budgetUsd)}.`)
    }
    return say(...pieces)
  })

  const always = Effect.fnUntraced(function* (invocation: Invocation) {
    const words = splitWords(invocation.args).map(({ text }) => text)
    const at = words.findIndex((word) => /^revoke$/i.test(word))
    const agent = yield* target(invocation.route, at === 0 ? undefined : words[0])
    const which = at >= 0 ? (words[at + 1] ?? "") : undefined
    const newest = String((yield* grants.list(agent.name)).at(-1)?.id)
    const isStale = which === "all" && isOutdated(invocation, newest)
    if (which !== undefined && !isStale) yield* roster.revoke(agent, which)
    const all = yield* grants.list(agent.name)
    const listed = all.slice(-GRANTS_SHOWN)
    if (all.length === 0)
      return yield* inPlace(invocation, say(bold(agent.name), " has nothing allowed by an Always button."))
    const revoke = (id: number | "all") =>
      commandButton(
        `Revoke ${id}`,
        `/always ${agent.name} revoke ${id}`,
        id === "all" ? { subject: `grants:${agent.name}`, version: String(all.at(-1)?.id) } : undefined,
      )
    return yield* inPlace(invocation, {
      ...say(
        isStale ? "The list has changed, so nothing was revoked.\n\n" : "",
        bold(agent.name),
        " may do these without asking:",
        ...listed.flatMap((it) => [`\n${it.id}. `, code(preview(spellOutInvisible(describeGrant(it)), 120))]),
        ...(all.length > listed.length
          ? ["\nFor the earlier ones, run ", code(`c3 always ${agent.name}`)]
          : []),
      ),
      buttons: Arrays.chunksOf([...listed.map(({ id }) => revoke(id)), revoke("all")], 3),
    })
  })

  yield* (yield* Commands).register(
    {
      name: "cost",
      usage: `[AGENT] [${PERIODS.join("|")}]`,
      section: SECTION,
      summary: "See what agents have used",
      details:
        "Where a runner reports no cost, only tokens are shown. A turn that was cut short counts as far as it got, as an estimate. Turns in a terminal are not counted.",
      run: cost,
    },
    {
      name: "always",
      usage: "[AGENT] [revoke NUMBER|all]",
      section: SECTION,
      summary: "List or revoke what Always has allowed",
      run: always,
    },
    {
      name: "audit",
      usage: "[AGENT]",
      section: SECTION,
      summary: "See the latest tool calls, and who allowed them",
      details: "⛔ marks a guarded call.",
      run: Effect.fnUntraced(function* ({ route, args }) {
        const own = route.kind === "topic" ? bindings.agentAt(route.id) : undefined
        const agent = args === "" ? own?.name : yield* roster.recordedName(joinWords(splitWords(args)))
        const entries = yield* audit.latest(agent, AUDIT_LINES)
        const now = yield* Clock.currentTimeMillis
        if (entries.length === 0) return say("No tool call is on record.")
        return say(
          ...entries.flatMap((entry, index) => [
            `${index > 0 ? "\n" : ""}${markOf(entry)} ${age(now - entry.at)} ago, ${entry.agent}: ${preview(entry.tool, 40)} `,
            code(preview(entry.detail, 100) || "…"),
            ` ${entry.verdict}`,
          ]),
        )
      }),
    },
  )
})
