// Wires hosts to c3 for `c3 install` and `c3 setup`, and checks their wiring for `c3 doctor`.
import { recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { keepLastingPaths } from "@c3/client/NodeShim"
import { print } from "@c3/client/Output"
import { confirm } from "@c3/client/Questions"
import { describeChange } from "@c3/core/ports/HostChanges"
import { failure, type Findings, ok, warning } from "@c3/core/runtime/Finding"
import { ListHostChanges } from "@c3/core/runtime/HostChangeList"
import { runProgram } from "@c3/util/Processes"
import { findProgram } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { findInstaller, installers } from "../Hosts.ts"
import type { Installer } from "../shared/Installer.ts"

export const install = Effect.fnUntraced(function* ({ host, dryRun }: { host: string; dryRun: boolean }) {
  const lines = yield* (yield* findInstaller(host)).install({ dryRun })
  if (!dryRun) yield* recordEnvironment
  yield* print(...lines)
})

/** The hosts that `--hosts` names. Without it, and for `all`, those on this machine. */
export const chooseHosts = Effect.fnUntraced(function* ({ hosts = "all" }: { hosts?: string }) {
  const names: ReadonlyArray<string> = hosts.toLowerCase().match(/[^\s,]+/g) ?? []
  if (names.join() === "all") return installers.filter(({ isPresent }) => isPresent())
  if (names.join() === "none") return []
  const unknown = names.find((name) => !installers.some(({ host }) => host === name))
  if (unknown === undefined) return installers.filter(({ host }) => names.includes(host))
  const known = [...installers.map(({ host }) => host), "all", "none"].join(", ")
  return yield* refuse(`--hosts does not know "${unknown}". It takes: ${known}.`)
})

const howToAttach = (wired: ReadonlyArray<Installer>) => (target: string) => {
  if (wired.some(({ host }) => host === "claude"))
    return ["In a project's folder, run: claude", `There, type: /c3:attach ${target}`]
  const start = wired[0] && `In a project's folder, start ${wired[0].label}.`
  return [
    start ?? "Connect an agent, such as: c3 install claude",
    `In a new session of it, type: attach to c3 ${target}`,
  ]
}

/** Without `--hosts` it asks about each. One host's failure does not stop the others. */
export const wireHosts = Effect.fnUntraced(function* (flags: { hosts?: string }) {
  const wired: Array<Installer> = []
  const failures: Array<string> = []
  for (const installer of yield* chooseHosts(flags)) {
    const { host, label } = installer
    if (flags.hosts === undefined && !(yield* confirm(`Connect ${label} to c3?`, true))) {
      yield* print(`${label} is installed and was left as it is. To connect it, run: c3 install ${host}`)
      continue
    }
    const result = yield* Effect.either(installer.install())
    if (result._tag === "Left") failures.push(`${label} is not connected. ${result.left.message}`)
    else {
      wired.push(installer)
      yield* print(`✓ ${label} is connected.`, ...result.right.map((line) => `  ${line}`))
    }
  }
  if (wired.length > 0) yield* recordEnvironment
  return { failures, howToAttach: howToAttach(wired) }
})

const versionOf = (program: string): Effect.Effect<string | undefined> =>
  Effect.match(runProgram([program, "--version"], { timeout: 10_000 }), {
    onSuccess: (output) => /\d+(\.\d+)+/.exec(output)?.[0] ?? preview(output, 30),
    onFailure: () => undefined,
  })

const checkHost = ({ host, label, program, tested, ...installer }: Installer): Findings =>
  Effect.gen(function* () {
    const run = `Run: c3 install ${host}`
    if (!(yield* installer.isWired))
      return installer.isPresent() ? [warning(label, `It is here, but not wired to c3. ${run}`)] : []
    const fix = Effect.zipRight(keepLastingPaths, installer.install())
    if (!(yield* installer.isCurrent)) {
      const gain = yield* installer.wouldGain
      return gain
        ? [warning(label, `It works, but a new install would add ${gain}. ${run}`)]
        : [failure(label, `Its wiring is incomplete or out of date. ${run}`, fix)]
    }
    const path = program && findProgram(program, process.env)
    const version = path && (yield* versionOf(path))
    if (version && tested && version.localeCompare(tested, "en", { numeric: true }) < 0)
      return [
        warning(label, `Wired, but ${version} is older than ${tested}, which c3 is tested with. Update it.`),
      ]
    return [ok(label, version ? `wired, version ${version}` : "wired")]
  }).pipe(Effect.catchAll(({ message }) => Effect.succeed([failure(label, message)])))

/** Only a running broker has seen what the hosts send. */
const checkChanges: Findings = callBroker(ListHostChanges, {}).pipe(
  Effect.map((changes) => changes.map((it) => warning(`${it.label} version`, describeChange(it)))),
  Effect.timeout("5 seconds"),
  Effect.orElseSucceed(() => []),
)

export const checkHosts = (): Findings =>
  Effect.map(Effect.forEach(installers, checkHost, { concurrency: 4 }), (findings) =>
    findings.flat().length > 0
      ? findings.flat()
      : [warning("Hosts", "No coding agent was found. Install one, then run: c3 install HOST")],
  ).pipe(Effect.zipWith(checkChanges, (wiring, changes) => [...wiring, ...changes]))
