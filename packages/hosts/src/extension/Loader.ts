// The few lines that a host finds among its extensions. They load the real one from where c3 is installed.
import type { Paths } from "@c3/core/runtime/Paths"
import { adapterLaunch, builtFileUrl } from "../shared/Installer.ts"

/** An expression that starts the extension with `argument`. Once c3 has been removed, it does nothing. */
export const startExtension = (paths: Paths["Type"], host: string, argument: string): string => {
  const url = builtFileUrl(paths, `${host}-extension.mjs`)
  const launch = adapterLaunch(paths, ["--host", host])
  return [
    `import(${JSON.stringify(url)}).then(`,
    `  ({ start }) => start(${argument}, ${JSON.stringify(launch)}),`,
    "  () => {},",
    ")",
  ].join("\n")
}
