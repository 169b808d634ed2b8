import { recordEnvironment } from "@c3/client/BrokerProcess"
import { print } from "@c3/client/Output"
import { type LocalCommand, command, optionalWord, toggle, word } from "@c3/core/runtime/CliCommand"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"

const dryRunFlag = toggle("dry-run", "Say what would change, and change nothing")

const wire = Effect.fnUntraced(function* (direction: "install" | "uninstall", host: string, dryRun: boolean) {
  const { installers } = yield* Effect.promise(() => import("../Installers.ts"))
  const typed = host.trim().toLowerCase()
  const installer = installers.find(
    (it) => it.host === typed || it.label.toLowerCase().replaceAll(" ", "-") === typed,
  )
  if (!installer)
    return yield* refuse(
      `c3 knows no host "${host}". Choose from: ${installers.map((it) => it.host).join(", ")}.`,
    )
  const lines = yield* installer[direction]({ dryRun, env: process.env })
  if (direction === "install" && !dryRun) yield* recordEnvironment
  yield* print(...lines)
})

export const installCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "install",
    summary: "Connect a coding agent, such as claude, to c3",
    details: "HOST is claude, codex, grok, cursor, agy, dcode or desktop.",
    params: { host: word("HOST"), dryRun: dryRunFlag },
    run: ({ host, dryRun }) => wire("install", host, dryRun),
  }),
  command({
    name: "uninstall",
    summary: "Take c3 out of one host, or out of everything",
    details: "With no host it unwires every host, removes the service and stops the broker.",
    params: {
      host: optionalWord("HOST"),
      purge: toggle(
        "purge",
        "Also delete the config, the database, the backups and tasks' worktrees. It asks first.",
      ),
      yes: toggle("yes", "Do not ask"),
      dryRun: dryRunFlag,
    },
    run: Effect.fnUntraced(function* ({ host, purge, yes, dryRun }) {
      if (host !== undefined)
        return yield* purge
          ? refuse("--purge deletes all of c3's data, so it takes no host.")
          : wire("uninstall", host, dryRun)
      const { uninstallEverything } = yield* Effect.promise(() => import("@c3/ops/uninstall/Uninstall"))
      yield* uninstallEverything(purge, dryRun, yes)
    }),
  }),
]
