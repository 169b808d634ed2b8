// What this feature adds to `c3 setup`.
import { command, lazy, toggle } from "@c3/core/runtime/CliCommand"
import { channelStep } from "@c3/core/runtime/SetupStep"
import { Either } from "effect"
import { webSection } from "../Settings.ts"

export const webchatSetup = {
  localCommands: [
    command({
      name: "web link",
      summary: "Log a browser in to the web chat",
      details:
        "The link works once, for 10 minutes. It goes to your private chat with the bot, or with no Telegram it is printed.",
      params: { print: toggle("print", "Print the link instead of sending it") },
      run: lazy(async () => (await import("./Browser.ts")).offerLink),
    }),
  ],
  setup: {
    channel: channelStep({
      name: "the browser",
      choice: "In the browser now: no account needed",
      params: { web: toggle("web", "Chat in the browser, which needs no account") },
      isSetUp: (file) => Either.getOrUndefined(webSection(file)) !== undefined,
      run: lazy(async () => (await import("./Browser.ts")).setUpBrowser),
    }),
  },
}
