// The few lines that a host finds among its extensions. They load the real one from where c3 is installed.
import { type Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { adapterCommand } from "../shared/Installer.ts"

/** An expression that starts the extension with `argument`. Once c3 has been removed, it does nothing. */
export const startExtension = (paths: Paths["Type"], host: string, argument: string): string => {
  // The launcher's path outlasts an upgrade, where that of `dist` may not.
  const url = pathToFileURL(join(paths.launcher, `../../dist/${host}-extension.mjs`)).href
  const launch = { ...adapterCommand(paths, ["--host", host]), env: pinnedEnvironment(paths) }
  return [
    `import(${JSON.stringify(url)}).then(`,
    `  ({ start }) => start(${argument}, ${JSON.stringify(launch)}),`,
    "  () => {},",
    ")",
  ].join("\n")
}
