// Turns Claude Code's permission suggestions into what the Always button grants.
import { couldRunC3, namesC3 } from "@c3/guard/Grants"
import { dangerIn } from "@c3/guard/Guard"
import { Schema } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import { listOf } from "../../shared/FolderSettings.ts"

const destination = Schema.Literal("session", "localSettings", "projectSettings", "userSettings")

/** The suggestions that c3 can put into words. Any other kind means that Always is not offered. */
const Suggestion = Schema.Union(
  Schema.Struct({
    type: Schema.Literal("addRules"),
    behavior: Schema.Literal("allow"),
    rules: Schema.NonEmptyArray(
      Schema.Struct({ toolName: Schema.String, ruleContent: Schema.optional(Schema.String) }),
    ),
    destination,
  }),
  Schema.Struct({ type: Schema.Literal("setMode"), mode: Schema.Literal("acceptEdits"), destination }),
  Schema.Struct({
    type: Schema.Literal("addDirectories"),
    directories: Schema.NonEmptyArray(Schema.String),
    destination,
  }),
)
type Suggestion = typeof Suggestion.Type

export interface Always {
  /** Exactly what `updates` do, for the card. */
  readonly words: string
  readonly updates: ReadonlyArray<Suggestion>
}

const SHELL_TOOLS = new Set(["Bash", "PowerShell", "Monitor"])

const DESTINATIONS: Record<typeof destination.Type, string> = {
  session: "for this session",
  localSettings: "in this project (saved in .claude/settings.local.json)",
  projectSettings: "for everyone on this project (saved in .claude/settings.json)",
  userSettings: "in all your projects (saved in your user settings)",
}

const describe = (suggestion: Suggestion): string => {
  switch (suggestion.type) {
    case "addRules":
      return `Allow ${suggestion.rules
        .map(({ toolName, ruleContent }) =>
          ruleContent ? `${toolName}(${ruleContent})` : `every use of ${toolName}`,
        )
        .join(", ")}`
    case "setMode":
      return "Accept file edits, and file commands such as mv and rm, in the working folders without asking,"
    case "addDirectories":
      return `Make ${suggestion.directories.join(", ")} a working folder`
  }
}

const toAlways = (updates: ReadonlyArray<Suggestion>): Always => ({
  words: updates.map((update) => `${describe(update)} ${DESTINATIONS[update.destination]}`).join("\n"),
  updates,
})

export const ACCEPT_EDITS: Always = toAlways([
  { type: "setMode", mode: "acceptEdits", destination: "session" },
])

const decode = decoder(Schema.parseJson(Schema.NonEmptyArray(Suggestion)))

const tooBroad = (suggestion: Suggestion): boolean =>
  suggestion.type === "addRules" &&
  suggestion.rules.some(({ toolName, ruleContent }) => SHELL_TOOLS.has(toolName) && couldRunC3(ruleContent))

/** The host reads `*`, brackets and backslashes in a rule, and matches the parts of a compound command one by one. */
const PLAIN_COMMAND = /^[\w@%+=:,./"'-]+( [\w@%+=:,./"'-]+)*$/
const MAX_EXACT = 300

/** The one rule that the host suggests, narrowed to this very command. */
const narrowed = (updates: ReadonlyArray<Suggestion>, command: string, cwd: string): Always | undefined => {
  const [update, other] = updates
  const isOneRule = !other && update?.type === "addRules" && update.rules.length === 1
  if (!isOneRule || update.rules[0].toolName !== "Bash") return undefined
  if (command.length > MAX_EXACT || !PLAIN_COMMAND.test(command) || dangerIn(command, { cwd, patterns: [] }))
    return undefined
  return toAlways([{ ...update, rules: [{ toolName: "Bash", ruleContent: command }] }])
}

/** What Always would grant, from the host's own suggestions. The `c3` CLI has an operator's rights. */
export const alwaysFor = (command: unknown, suggestions: string, cwd = "/"): Always | undefined => {
  const updates = decode(suggestions)
  if (!updates || (typeof command === "string" && namesC3(command))) return undefined
  if (!updates.some(tooBroad)) return toAlways(updates)
  return typeof command === "string" ? narrowed(updates, command, cwd) : undefined
}

/** The first words of the commands that the suggestions would allow, such as `npm run`. They may be unsafe. */
export const prefixesIn = (suggestions: unknown): ReadonlyArray<string> =>
  listOf(suggestions)
    .filter(Schema.is(Suggestion))
    .flatMap((it) => (it.type === "addRules" ? it.rules : []))
    .flatMap(({ toolName, ruleContent = "" }) =>
      SHELL_TOOLS.has(toolName) ? (/^([^*]+)[ :]\*$/.exec(ruleContent)?.[1] ?? []) : [],
    )
