// Tells whether Claude Code asks because of one of the person's own ask rules or hooks.
import { Effect, Schema } from "effect"
import type { Details } from "./Arguments.ts"
import { optional } from "./Query.ts"
import type { HostQuery } from "./StreamJson.ts"

/** The reason that c3's own hook gives, by which its asks are told from those of the person's hooks. */
export const C3_ASKS = "c3 checks this call."

const A_RULE = "an ask rule in your Claude Code settings covers it"

/** For a chain of commands, and for one that leaves the sandbox, the host does not say whether a rule covers it too. */
const VAGUE_CAUSES = new Set<string | undefined>(["subcommandResults", "sandboxOverride"])

const isListing = Schema.is(
  Schema.Struct({
    state: Schema.Struct({
      rules: Schema.Array(Schema.Struct({ behavior: Schema.String, rule: Schema.String })),
    }),
  }),
)

const wordsOf = (text: string): ReadonlyArray<string> =>
  text
    .replace(/["'\\]/g, "")
    .split(/[\s;&|()`<>]+/)
    .filter(Boolean)

/** Errs towards yes: the rule's words only have to come in the command, in their order. */
export const mayCover = (rule: string, tool: string, command: string): boolean => {
  if (!rule.startsWith(`${tool}(`)) return rule === tool
  const words = wordsOf(command)
  let at = 0
  return wordsOf(rule.slice(tool.length + 1, -1).replace(/:\*$/, " *")).every((wanted) => {
    const pieces = wanted.split("*").filter(Boolean)
    if (pieces.length === 0) return true
    const fits = (word: string): boolean =>
      wanted.includes("*")
        ? pieces.every((piece) => word.includes(piece))
        : word === wanted || word.endsWith(`/${wanted}`)
    return (at = words.findIndex((word, index) => index >= at && fits(word)) + 1) > 0
  })
}

/** In words for the card. Undefined when the host asks only as it does by default. */
export const askRuleOf = Effect.fnUntraced(function* (
  query: HostQuery,
  tool: string,
  { command }: Readonly<Record<string, unknown>>,
  { matchedAskRule, decisionReasonType: cause, decisionReason }: Details,
): Effect.fn.Return<string | undefined> {
  // `matchedAskRule` is set only when the host has a reason of its own as well.
  if (matchedAskRule || cause === "rule") return A_RULE
  if (cause === "hook" && !decisionReason?.includes(C3_ASKS))
    return `a hook in your Claude Code settings asks about it${decisionReason ? `: ${decisionReason}` : ""}`
  if (!VAGUE_CAUSES.has(cause) || typeof command !== "string") return undefined
  const listing = yield* optional(() => query.listPermissionRules())
  if (!isListing(listing)) return "Claude Code did not say whether one of your ask rules covers it"
  const covers = listing.state.rules.some(
    ({ behavior, rule }) => behavior === "ask" && mayCover(rule, tool, command),
  )
  return covers ? A_RULE : undefined
})
