// Gemini runs what a person's own rules allow without asking. c3 restates those rules in its highest tier, in their
// own order and with each allow turned into a request, so that their denials hold and c3 sees the rest.
import { stringsOf, type Table, table } from "../../shared/FolderSettings.ts"

/** Gemini's priorities for what its settings say, on the scale of a rule in the person's own tier. */
const PRIORITY = {
  mcpAllowed: 100,
  mcpTrusted: 200,
  core: 250,
  allowed: 300,
  confirmed: 350,
  excluded: 400,
  mcpExcluded: 900,
}
/** A list of allowed tools or commands also denies the rest, just below itself. */
const BELOW = 10
const MAX_PRIORITY = 999
const SHELL = "run_shell_command"

/** `tool`, or `run_shell_command(prefix)`. */
const matcherOf = (entry: string): Table => {
  const [, given = entry, prefix] = /^([\w-]+)\((.*)\)$/.exec(entry) ?? []
  const toolName = given === "ShellTool" ? SHELL : given
  return toolName === SHELL && prefix !== undefined ? { toolName, commandPrefix: prefix } : { toolName }
}

export const rulesOfSettings = (settings: Table): ReadonlyArray<Table> => {
  const [tools, mcp] = [table(settings.tools), table(settings.mcp)]
  const rules = (matchers: ReadonlyArray<Table>, decision: string, priority: number): ReadonlyArray<Table> =>
    matchers.map((matcher) => ({ ...matcher, decision, priority }))
  const servers = (names: ReadonlyArray<string>): ReadonlyArray<Table> =>
    names.map((mcpName) => ({ toolName: "*", mcpName }))
  const allowed = stringsOf(tools.allowed).map(matcherOf)
  const trusted = Object.entries(table(settings.mcpServers)).flatMap(([name, it]) =>
    table(it).trust ? name : [],
  )
  return [
    ...rules(servers(stringsOf(mcp.allowed)), "allow", PRIORITY.mcpAllowed),
    ...rules(servers(trusted), "allow", PRIORITY.mcpTrusted),
    ...rules(tools.core ? [{ toolName: "*" }] : [], "deny", PRIORITY.core - BELOW),
    ...rules(stringsOf(tools.core).map(matcherOf), "allow", PRIORITY.core),
    ...rules(
      allowed.some((it) => "commandPrefix" in it) ? [{ toolName: SHELL }] : [],
      "deny",
      PRIORITY.allowed - BELOW,
    ),
    ...rules(allowed, "allow", PRIORITY.allowed),
    ...rules(stringsOf(tools.confirmationRequired).map(matcherOf), "ask_user", PRIORITY.confirmed),
    ...rules(stringsOf(tools.exclude).map(matcherOf), "deny", PRIORITY.excluded),
    ...rules(servers(stringsOf(mcp.excluded)), "deny", PRIORITY.mcpExcluded),
  ]
}

/** `tiers` holds the rules of each tier, the lowest first. */
export const askingRules = (tiers: ReadonlyArray<ReadonlyArray<Table>>): ReadonlyArray<Table> => {
  const ranked = tiers.flatMap((rules, tier) =>
    rules.map((rule) => ({ rule, rank: tier * (MAX_PRIORITY + 1) + (Number(rule.priority) || 0) })),
  )
  const ranks = [...new Set(ranked.map(({ rank }) => rank))].sort((left, right) => left - right)
  return ranked.map(({ rule, rank }) => ({
    ...rule,
    decision: rule.decision === "allow" ? "ask_user" : rule.decision,
    priority: Math.min(ranks.indexOf(rank), MAX_PRIORITY),
  }))
}
