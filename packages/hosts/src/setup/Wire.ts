import { print } from "@c3/client/Output"
import { atTerminal, confirm } from "@c3/client/Questions"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { installers } from "../Installers.ts"
import type { Installer } from "../shared/Installer.ts"

/** The hosts to wire, `all` of those installed, or undefined to ask about each. */
export type HostChoice = ReadonlyArray<Installer> | "all" | undefined

/** Reads `--hosts`. Setup does so first, so that a typing mistake does not surface at its very end. */
export const chooseHosts = Effect.fnUntraced(function* (flag: string | undefined) {
  if (flag === undefined) return undefined
  const names = flag
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean)
  if (names.join() === "all") return "all"
  if (names.join() === "none") return []
  const unknown = names.find((name) => !installers.some(({ host }) => host === name))
  if (unknown === undefined) return installers.filter(({ host }) => names.includes(host))
  const known = [...installers.map(({ host }) => host), "all", "none"].join(", ")
  return yield* refuse(`--hosts does not know "${unknown}". It takes: ${known}.`)
})

/** One host's failure does not stop the others. */
export const wireHosts = Effect.fnUntraced(function* (choice: HostChoice) {
  const { env } = process
  const wired: Array<Installer> = []
  const failures: Array<string> = []
  const candidates =
    typeof choice === "object" ? choice : yield* Effect.filter(installers, (it) => it.detect(env))
  for (const installer of candidates) {
    const { host, label } = installer
    const agreed = choice !== undefined || (atTerminal() && (yield* confirm(`Connect ${label} to c3?`, true)))
    if (!agreed) {
      yield* print(`${label} is installed and was left as it is. To connect it, run: c3 install ${host}`)
      continue
    }
    const result = yield* Effect.either(installer.install({ dryRun: false, env }))
    if (result._tag === "Left") failures.push(`${label} is not connected. ${result.left.message}`)
    else {
      wired.push(installer)
      yield* print(`✓ ${label} is connected.`, ...result.right.map((line) => `  ${line}`))
    }
  }
  return { wired, failures }
})
