import { Option, Schema } from "effect"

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

export interface Grant {
  /** Exactly what `updates` do, for the card. */
  readonly words: string
  readonly updates: ReadonlyArray<Suggestion>
}

const SHELL_TOOLS = new Set(["Bash", "PowerShell", "Monitor"])

/** Programs whose arguments can name another program or hold code. */
const LAUNCHER = new RegExp(
  "^(" +
    [
      "(ba|da|z|k|c|tc|fi|a)?sh|pwsh|powershell|cmd|busybox|eval|exec|source|\\.|command|builtin|trap",
      "env|sudo|doas|su|runuser|nice|ionice|nohup|setsid|stdbuf|time|timeout|watch|xargs|parallel|flock|chroot",
      "strace|ltrace|gdb|script|expect|tmux|screen|ssh|at|crontab|systemd-run|launchctl|open|xdg-open",
      "node(js)?|npx|pnpx|bunx|uvx|deno|tsx|ts-node|corepack|python[\\d.]*|perl|ruby|php|lua|osascript",
      "find|fd|[gmn]?awk|sed|tar|rsync|make|just|vim?|nvim|emacs|sqlite3|nix(-shell)?|direnv|mise|asdf|nvm|volta",
    ].join("|") +
    ")$",
)

/** Programs that are launchers until a subcommand narrows them, each with the subcommands that do not. */
const SUITES: ReadonlyArray<readonly [program: RegExp, launching: RegExp]> = [
  [/^(npm|pnpm|yarn|bun)$/, /^(run|run-script|exec|x|dlx|start|explore|node|create|init)$/],
  [/^git$/, /^(config|bisect|rebase|submodule|difftool|filter-branch)$/],
  [/^(docker|podman|cargo|go|uv|poetry|pipx|bundle)$/, /^(run|exec|tool)$/],
]

const unquote = (text: string): string => text.replace(/["'\\]/g, "").toLowerCase()

/** Errs towards yes: a command that only mentions `c3` costs the person an Always button, and no more. */
export const namesC3 = (command: string): boolean =>
  /(?<![\w.-])c3(-broker)?(\.cjs|@\S*)?(?![\w./-])|\bdist\/cli\.mjs|c3-control\.sock/.test(unquote(command))

/** Whether a shell rule, such as `git status *` or `npm:*`, could match a command that runs the `c3` CLI. */
export const couldRunC3 = (rule: string | undefined): boolean => {
  if (!rule || namesC3(rule)) return true
  if (!rule.includes("*")) return false
  const fixed = unquote(rule.replace(/:\*$/, " *").split("*", 1)[0] ?? "")
  // The last word is unfinished unless a space follows it.
  const [path, subcommand] = fixed
    .split(/\s+/)
    .slice(0, -1)
    .filter((word) => word !== "" && !/^\w+=/.test(word))
  if (path === undefined || /[$`;&|(]/.test(fixed)) return true
  const program = path.slice(path.lastIndexOf("/") + 1)
  const launching = SUITES.find(([suite]) => suite.test(program))?.[1]
  if (!launching) return LAUNCHER.test(program)
  return subcommand === undefined || subcommand.startsWith("-") || launching.test(subcommand)
}

const PLACES: Record<typeof destination.Type, string> = {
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

const toGrant = (updates: ReadonlyArray<Suggestion>): Grant => ({
  words: updates.map((update) => `${describe(update)} ${PLACES[update.destination]}`).join("\n"),
  updates,
})

export const ACCEPT_EDITS: Grant = toGrant([{ type: "setMode", mode: "acceptEdits", destination: "session" }])

const decode = Schema.decodeUnknownOption(Schema.parseJson(Schema.NonEmptyArray(Suggestion)))

const tooBroad = (suggestion: Suggestion): boolean =>
  suggestion.type === "addRules" &&
  suggestion.rules.some(({ toolName, ruleContent }) => SHELL_TOOLS.has(toolName) && couldRunC3(ruleContent))

/** What Always would grant, from the host's own suggestions. The `c3` CLI has an operator's rights. */
export const grantFor = (command: unknown, suggestions: string): Grant | undefined => {
  const updates = Option.getOrUndefined(decode(suggestions))
  const dangerous = typeof command === "string" && namesC3(command)
  return !updates || dangerous || updates.some(tooBroad) ? undefined : toGrant(updates)
}
