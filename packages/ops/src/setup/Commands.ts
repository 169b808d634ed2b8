import { type LocalCommand, command, option, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"

/** Setup's code is a chunk of its own, so that other commands do not load it. */
const loadSetup = Effect.promise(() => import("./Wizard.ts"))

const tokenFlags = {
  token: option("token", "TOKEN", "The bot token, or - for standard input; else C3_BOT_TOKEN"),
  deleteWebhook: toggle("delete-webhook", "Remove the bot's webhook, which cuts off the service that set it"),
}
const groupFlags = {
  groupName: option("group-name", "NAME", "c3's name for the group; by default from its title"),
  noTopics: toggle("no-topics", "Do not wait for the group's Topics to be turned on"),
}
const hosts = option("hosts", "LIST", "Connect these hosts without asking: names such as claude, all or none")

const pairCommand = (name: string, summary: string): LocalCommand =>
  command({
    name,
    summary,
    details:
      "It prints a link and a code to send from Telegram, and waits up to 10 minutes. The default is dm.",
    params: {
      kind: optionalWord("dm|group"),
      noWait: toggle("no-wait", "Only print the code"),
      wait: toggle("wait", "Only wait for the code that was printed earlier"),
      ...groupFlags,
    },
    run: Effect.fnUntraced(function* ({ kind: typed = "dm", noWait, wait, ...group }) {
      const kind = typed.trim().toLowerCase()
      if (kind !== "dm" && kind !== "group")
        return yield* refuse(`To add an operator, run: c3 ${name} dm. To add a group: c3 ${name} group`)
      if (wait && noWait) return yield* refuse("Run it with --no-wait first, and then with --wait.")
      yield* (yield* loadSetup).pair(kind, noWait ? "show" : wait ? "wait" : "both", group)
    }),
  })

export const setupCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "setup",
    summary: "Connect c3 to Telegram or your browser, and to your agents",
    details: "It skips what is done already. With no terminal it asks nothing, and goes by its flags.",
    params: {
      web: toggle("web", "Chat in the browser, which needs no account"),
      ...tokenFlags,
      noGroup: toggle("no-group", "Use only the private chat"),
      ...groupFlags,
      hosts,
    },
    run: (options) => Effect.flatMap(loadSetup, ({ wizard }) => wizard(options)),
  }),
  command({
    name: "setup token",
    summary: "Check a bot token and save it",
    details: "With no token given, it asks at a terminal, and otherwise reads standard input.",
    params: { word: optionalWord("TOKEN"), ...tokenFlags },
    run: ({ word, token = word, deleteWebhook }) =>
      Effect.flatMap(loadSetup, (setup) => setup.token({ token, deleteWebhook })),
  }),
  pairCommand("setup pair", "Pair your account, or a group"),
  command({
    name: "setup finish",
    summary: "Check the group's rights, and connect hosts",
    params: { hosts },
    run: (options) => Effect.flatMap(loadSetup, ({ finish }) => finish(options.hosts)),
  }),
  command({
    name: "setup keys",
    summary: "Save this shell's API keys for the agents that c3 starts",
    details: "They go into the config, under agents.runners. A CLI that is logged in needs none.",
    params: {},
    run: () => Effect.flatMap(loadSetup, ({ keys }) => keys),
  }),
  pairCommand("pair", "Add an operator or a group"),
]

/** The wizard or the demo, for a person at a terminal who has no config yet. */
export const runSetup = Effect.flatMap(loadSetup, ({ welcome }) => welcome)
