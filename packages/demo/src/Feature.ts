// `c3 demo`, which setup also offers to a newcomer.
import { command, lazy, toggle } from "@c3/core/runtime/CliCommand"
import { feature } from "@c3/core/runtime/Feature"

const run = lazy(async () => (await import("./Demo.ts")).runDemo)

export const demo = feature({
  title: "The demo",
  localCommands: [
    command({
      name: "demo",
      runsUntilStopped: true,
      summary: "See c3 work, with no token or account",
      details:
        "It runs the real broker against a stand-in for Telegram and a scripted agent, in a temporary folder.",
      params: { web: toggle("web", "Show the web chat in your browser instead") },
      run,
    }),
  ],
  setup: { demo: { choice: "Nowhere yet: show a demo", run } },
})
