import { CHECKOUT } from "@c3/testkit/Sandbox"
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { build } from "rolldown"

/** Each is a pattern in the bundle, and what takes its place. */
export const PLANTS = {
  /** The poller confirms a batch to Telegram, and commits it after that. */
  "offset-before-commit": [
    /const cursor = \{\s+key,\s+value: String\(next\)/,
    "yield* untilAnswered(call((api, signal) => api.getUpdates({ offset: next, limit: 1 }, signal))); $&",
  ],
  /** A wire v1 push counts as received once it has been written. */
  "retire-before-receipt": [/(delivery_token: token\s*\}\);)/, "$1 return yield* received(token);"],
} as const satisfies Record<string, readonly [RegExp, string]>
export type Plant = keyof typeof PLANTS

/** The campaign restarts the broker. Left alone, each adapter would start a rival too, at thrice the cost. */
const ADAPTER_LAUNCHER = `const processes = require("node:child_process")
processes.spawn = () => new processes.ChildProcess()
require("./c3.cjs")
`

const plantIn = (dist: string, plant: Plant): void => {
  const [pattern, replacement] = PLANTS[plant]
  const [file, ...others] = readdirSync(dist)
    .map((name) => join(dist, name))
    .filter((path) => path.endsWith(".cjs") && pattern.test(readFileSync(path, "utf8")))
  if (!file || others.length > 0)
    throw new Error(`${pattern} must match in one file of dist/ to plant ${plant}`)
  writeFileSync(file, readFileSync(file, "utf8").replace(pattern, replacement))
}

export interface Programs {
  readonly c3: string
  readonly adapter: string
  readonly host: string
}

/** Copies the built c3, so that neither a planted bug nor a rebuild reaches another run, and bundles the host. */
export const preparePrograms = async (folder: string, plant: Plant | undefined): Promise<Programs> => {
  for (const name of ["bin", "dist", "package.json"])
    cpSync(join(CHECKOUT, name), join(folder, name), { recursive: true })
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"))
  if (plant) plantIn(join(folder, "dist"), plant)
  const programs = {
    c3: join(folder, "bin", "c3.cjs"),
    adapter: join(folder, "bin", "adapter.cjs"),
    host: join(folder, "host.cjs"),
  }
  writeFileSync(programs.adapter, ADAPTER_LAUNCHER)
  await build({
    input: join(CHECKOUT, "test", "chaos", "hosts", "main.ts"),
    platform: "node",
    output: { file: programs.host, format: "cjs" },
  })
  return programs
}
