// The commands that set c3 up and look after it. They are a feature apart, so that they do not load the broker.
import { command, dryRun, json, lazy, optionalWord, toggle } from "@c3/core/runtime/CliCommand"
import { feature } from "@c3/core/runtime/Feature"
import { channelSteps, stepsOf } from "@c3/core/runtime/SetupStep"
import { logs } from "./health/Logs.ts"
import { offerService, serviceCommands } from "./service/Service.ts"
import { trashCommands } from "./TrashCommands.ts"

const file = optionalWord("FILE")
const yes = toggle("yes", "Do not ask")

const localCommands = [
  command({
    name: "setup",
    summary: "Connect c3 to Telegram or your browser, and to your agents",
    details: "It skips what is done already. With no terminal it asks nothing, and goes by its flags.",
    params: {},
    flagsOf: (features) => [...channelSteps(features), ...stepsOf(features, "agents")],
    run: lazy(async () => (await import("./setup/Wizard.ts")).setUp),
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
      yes,
      dryRun,
    },
    run: lazy(async () => (await import("./setup/Uninstall.ts")).uninstall),
  }),
  command({
    name: "doctor",
    summary: "Check everything, and say how to fix what fails",
    details: "It exits 1 if a check fails. A missing service, host or speech key is only a warning.",
    params: { fix: toggle("fix", "Apply the fixes that lose nothing"), json },
    run: lazy(async () => (await import("./doctor/Doctor.ts")).runDoctor),
  }),
  logs,
  ...serviceCommands,
  command({
    name: "backup",
    summary: "Copy the database, even while the broker runs",
    details:
      "With no file it goes to the state folder, which keeps the latest seven. The config is not in it.",
    params: { file },
    run: lazy(async () => (await import("./backups/Backups.ts")).runBackup),
  }),
  command({
    name: "restore",
    summary: "Put a backup in place; the latest by default",
    details:
      "It asks first. Newer messages, tasks and jobs stay, nothing runs again unasked, and the database that it replaces goes to the trash.",
    params: { file, yes },
    run: lazy(async () => (await import("./backups/Restore.ts")).restore),
  }),
  command({
    name: "update",
    summary: "Install the latest release, and restart",
    details: "Releases come from update_url in the config.",
    params: { check: toggle("check", "Only say whether there is a newer release") },
    run: lazy(async () => (await import("./update/Update.ts")).update),
  }),
  ...trashCommands,
]

export const opsCommands = feature({
  title: "Upkeep",
  localCommands,
  setup: { service: offerService },
})
