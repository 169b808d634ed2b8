import { recordedEnvironment } from "@c3/adapter/spawnDaemon"
import { keepLastingPaths } from "@c3/client/NodeShim"
import { type Check, failure, ok, warning } from "@c3/core/runtime/Finding"
import { Paths } from "@c3/core/runtime/Paths"
import { installers } from "@c3/hosts/Installers"
import type { Installer } from "@c3/hosts/shared/Installer"
import { HOST_PROGRAMS, wiringOf } from "@c3/hosts/shared/Wiring"
import { loadSpeech } from "@c3/speech/cli/Use"
import { speechReadiness } from "@c3/speech/Readiness"
import { runProgram } from "@c3/util/Processes"
import { findProgram } from "@c3/util/Programs"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { installService, serviceStatus } from "../service/Service.ts"

const versionOf = ({ host }: Installer): Effect.Effect<string | undefined> => {
  const program = HOST_PROGRAMS[host]
  const path = program && findProgram(program.name, process.env)
  if (!path) return Effect.succeed(undefined)
  return Effect.match(runProgram([path, "--version"], { timeout: 10_000 }), {
    onSuccess: (output) => /\d+(\.\d+)+/.exec(output)?.[0] ?? preview(output, 30),
    onFailure: () => undefined,
  })
}

const checkHost = (installer: Installer): Check =>
  Effect.gen(function* () {
    const { host, label } = installer
    const program = HOST_PROGRAMS[host]
    const { env } = process
    const wiring = yield* wiringOf(installer, env)
    if (wiring === "absent")
      return (yield* installer.detect(env))
        ? [warning(label, `It is here, but not wired to c3. Run: c3 install ${host}`)]
        : []
    if (wiring === "stale")
      return [
        failure(
          label,
          `Its wiring is incomplete or out of date. Run: c3 install ${host}`,
          Effect.zipRight(keepLastingPaths, installer.install({ dryRun: false, env })),
        ),
      ]
    const version = yield* versionOf(installer)
    return version && program?.tested && version.localeCompare(program.tested, "en", { numeric: true }) < 0
      ? [
          warning(
            label,
            `Wired, but ${version} is older than ${program.tested}, which c3 is tested with. Update it.`,
          ),
        ]
      : [ok(label, version ? `wired, version ${version}` : "wired")]
  }).pipe(Effect.catchAll(({ message }) => Effect.succeed([failure(installer.label, message)])))

export const checkHosts: Check = Effect.map(
  Effect.forEach(installers, checkHost, { concurrency: 4 }),
  (findings) =>
    findings.flat().length > 0
      ? findings.flat()
      : [warning("Hosts", "No coding agent was found. Install one, then run: c3 install HOST")],
)

export const checkSpeech: Check = Effect.gen(function* () {
  const { around, config } = yield* loadSpeech
  // A broker in the background has none of this shell's keys.
  const env = recordedEnvironment(yield* Paths)
  const findings = []
  for (const [direction, check] of [
    ["stt", "Voice in"],
    ["tts", "Voice out"],
  ] as const) {
    const { enabled, ready, providers, problems } = yield* speechReadiness(
      direction,
      { ...around, env },
      config,
    )
    const names = providers.filter(({ state }) => state === "ready").map(({ name }) => name)
    if (!enabled) findings.push(ok(check, "switched off in the config"))
    else if (ready && problems.length === 0) findings.push(ok(check, names.join(", ")))
    else
      findings.push(
        warning(check, problems.join(" ") || `No provider has a saved key. Run: c3 setup ${direction}`),
      )
  }
  return findings
}).pipe(Effect.orElseSucceed(() => []))

export const checkService: Check = Effect.match(serviceStatus, {
  onFailure: ({ message }) => [warning("Service", message)],
  onSuccess: ({ state, message }) => [
    state === "running"
      ? ok("Service", message)
      : warning("Service", message, state === "stale" ? installService(false) : undefined),
  ],
})
