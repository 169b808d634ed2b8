// Wires Pi to c3, by adding one file to its extensions.
import { homeOf } from "@c3/util/system/Platform"
import { join } from "node:path"
import { startExtension } from "../extension/Loader.ts"
import { fileInstaller } from "../shared/FileInstaller.ts"

const folderOf = (env: NodeJS.ProcessEnv): string =>
  env.PI_CODING_AGENT_DIR || join(homeOf(env), ".pi", "agent")

export const piInstaller = fileInstaller({
  host: "pi",
  label: "Pi",
  program: "pi",
  tested: "1.11.0",
  folder: folderOf,
  parts: (paths, env) => [
    {
      path: join(folderOf(env), "extensions", "c3.js"),
      text: `export default (pi) => ${startExtension(paths, "pi", "pi")}`,
    },
  ],
  afterInstall: [
    "Start Pi again, or type /reload in it. Then send /attach in a topic, or tell its agent: attach to c3",
    "While chat steers Pi, c3 asks before each command and edit.",
  ],
})
