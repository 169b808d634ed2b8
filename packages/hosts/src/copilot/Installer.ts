// Wires GitHub Copilot CLI to c3, by adding an extension and turning extensions on.
import { peekJson } from "@c3/util/Files"
import { refuse } from "@c3/util/Refusal"
import { homeOf } from "@c3/util/system/Platform"
import { Effect } from "effect"
import { join } from "node:path"
import { startExtension } from "../extension/Loader.ts"
import { fileInstaller } from "../shared/FileInstaller.ts"

const folderOf = (env: NodeJS.ProcessEnv): string => env.COPILOT_HOME || join(homeOf(env), ".copilot")
const settingsOf = (env: NodeJS.ProcessEnv): string => join(folderOf(env), "settings.json")

export const copilotInstaller = fileInstaller({
  host: "copilot",
  label: "Copilot CLI",
  program: "copilot",
  tested: "1.0.102",
  folder: folderOf,
  check: (env) =>
    Effect.flatMap(peekJson(settingsOf(env)), ({ experimental }) =>
      experimental === false
        ? refuse(
            `Copilot CLI runs extensions only with its experimental features on, and ${settingsOf(env)} turns them off. ` +
              "Type /settings experimental on in Copilot CLI, and try again.",
          )
        : Effect.void,
    ),
  parts: (paths, env) => [
    {
      path: join(folderOf(env), "extensions", "c3", "extension.mjs"),
      text: [
        'import { joinSession } from "@github/copilot-sdk/extension"',
        `await ${startExtension(paths, "copilot", "joinSession")}`,
      ].join("\n\n"),
    },
    { path: settingsOf(env), keys: ["experimental"], as: "default", value: true },
  ],
  afterInstall: [
    "Copilot CLI's experimental features are on, since extensions are one of them.",
    'Start it again. Once in each folder it asks whether to trust "user:c3": choose "always allow".',
    "Then send /attach in a topic, or tell its agent: attach to c3",
  ],
})
