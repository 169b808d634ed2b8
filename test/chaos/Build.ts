import { CHECKOUT } from "@c3/testkit/Sandbox"
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { build } from "rolldown"
import { type Plant, PLANTS } from "./Plants.ts"

/** The campaign restarts the broker. Left alone, each adapter would start a rival too, at thrice the cost. */
const ADAPTER_LAUNCHER = `const processes = require("node:child_process")
processes.spawn = () => new processes.ChildProcess()
require("./c3.cjs")
`

const plantIn = (dist: string, plant: Plant): void => {
  const { pattern, replacement } = PLANTS[plant]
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
export const preparePrograms = async (
  folder: string,
  plant: Plant | undefined,
  host = "hosts/main.ts",
): Promise<Programs> => {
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
    input: join(CHECKOUT, "test", "chaos", host),
    platform: "node",
    output: { file: programs.host, format: "cjs" },
  })
  return programs
}
