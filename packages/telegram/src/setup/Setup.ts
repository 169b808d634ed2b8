// What this feature adds to `c3 setup` and `c3 doctor`.
import { command, lazy, option, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { channelStep, stepsOf } from "@c3/core/runtime/SetupStep"
import { Either } from "effect"
import { telegramSection } from "../Settings.ts"

const steps = () => import("./Steps.ts")

const tokenFlags = {
  token: option("token", "TOKEN", "The bot token, or - for standard input; else C3_BOT_TOKEN"),
  deleteWebhook: toggle("delete-webhook", "Remove the bot's webhook, which cuts off the service that set it"),
}
const groupFlags = {
  groupName: option("group-name", "NAME", "c3's name for the group; by default from its title"),
  noTopics: toggle("no-topics", "Do not wait for the group's Topics to be turned on"),
}

const pairCommand = (name: string, summary: string) =>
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
    run: (values) => lazy(async () => (await steps()).pair)(name, values),
  })

export const telegramSetup = {
  localCommands: [
    command({
      name: "setup token",
      summary: "Check a bot token and save it",
      details: "With no token given, it asks at a terminal, and otherwise reads standard input.",
      params: { word: optionalWord("TOKEN"), ...tokenFlags },
      run: lazy(async () => (await steps()).saveToken),
    }),
    pairCommand("setup pair", "Pair your account, or a group"),
    pairCommand("pair", "Add an operator or a group"),
    command({
      name: "setup finish",
      summary: "Check the group's rights, and connect hosts",
      params: {},
      flagsOf: (features) => stepsOf(features, "agents"),
      run: lazy(async () => (await steps()).finish),
    }),
  ],
  checks: { channel: lazy(async () => (await import("./Checks.ts")).checkTelegram) },
  setup: {
    channel: channelStep({
      name: "Telegram",
      choice: "In Telegram: from any phone, with a bot token",
      isDefault: true,
      params: { ...tokenFlags, noGroup: toggle("no-group", "Use only the private chat"), ...groupFlags },
      isSetUp: (file) => !!(process.env.C3_BOT_TOKEN || Either.getOrUndefined(telegramSection(file))?.token),
      run: lazy(async () => (await steps()).setUpTelegram),
    }),
  },
}
