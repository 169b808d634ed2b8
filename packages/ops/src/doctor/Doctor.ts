// `c3 doctor`: runs its own checks and every feature's, and applies the safe fixes.
import { StoreTrouble } from "@c3/client/BrokerApi"
import { callLockHolder } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print, printJson } from "@c3/client/Output"
import { loadConfig, refuseConflict } from "@c3/core/runtime/Config"
import { allFeatures, allSections } from "@c3/core/runtime/Feature"
import { failure, type Finding, type Findings, ok, warning } from "@c3/core/runtime/Finding"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { GetStatus } from "@c3/core/status/Api"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { count } from "@c3/util/Text"
import { Effect, Either } from "effect"
import { existsSync } from "node:fs"
import { checkService } from "../service/Service.ts"
import { systemChecks } from "./SystemChecks.ts"

const MARKS: Record<Finding["level"], string> = { ok: "✓", warning: "!", failure: "✗" }

const runAll = (checks: ReadonlyArray<Findings | undefined>): Findings =>
  Effect.map(
    Effect.all(
      checks.filter((it) => it !== undefined),
      { concurrency: "unbounded" },
    ),
    (all) => all.flat(),
  )

/** `StoreTrouble` makes the broker look at its database file, so that the status is fresh. */
const askBroker = Effect.timeoutFail(
  Effect.zipRight(callLockHolder(StoreTrouble, {}), callBroker(GetStatus, {})),
  {
    duration: "10 seconds",
    onTimeout: () => refuse("It does not answer. Run: c3 stop && c3 start"),
  },
)

const checkConfigAndBroker: Findings = Effect.gen(function* () {
  const path = configFile(yield* Paths)
  if (!existsSync(path)) return yield* refuse(`There is no ${path}. Run: c3 setup`)
  const config = yield* loadConfig(path, yield* allSections)
  yield* refuseConflict(path, config)
  const status = yield* Effect.either(askBroker)
  const isStopped = Either.isLeft(status) && status.left._tag === "NotRunning"
  const health = Either.getOrUndefined(status)?.channels ?? []
  const problemCodes = isStopped ? undefined : health.flatMap(({ codes = [] }) => codes)
  const channels = yield* runAll(
    (yield* allFeatures).map(({ checks }) => checks.channel?.({ config, problemCodes })),
  )
  const broker = Either.match(status, {
    onLeft: ({ message }) => [(isStopped ? warning : failure)("Broker", message)],
    onRight: ({ pid, problems, routes }) => [
      ok("Broker", `running, pid ${pid}`),
      ...problems.flatMap((it) =>
        channels.some(({ message }) => message === it) ? [] : failure("Broker", it),
      ),
      ...routes.flatMap(({ name, unreachable }) =>
        unreachable ? warning(`Topic ${name}`, unreachable) : [],
      ),
    ],
  })
  return [ok("Config", path), ...channels, ...broker]
}).pipe(Effect.catchAll(({ message }) => Effect.succeed([failure("Config", message)])))

const examine = Effect.flatMap(allFeatures, (features) =>
  runAll([
    ...systemChecks,
    checkConfigAndBroker,
    ...features.map(({ checks }) => checks.agents?.()),
    ...features.map(({ checks }) => checks.optional?.()),
    Effect.map(checkService, (finding) => [finding]),
  ]),
)

export const runDoctor = Effect.fnUntraced(function* (flags: { fix: boolean; json: boolean }) {
  let findings = yield* examine
  const fixes = flags.fix ? findings.filter(({ fix }) => fix) : []
  const tried = yield* Effect.forEach(fixes, ({ check, fix = Effect.void }) =>
    Effect.match(fix, {
      onSuccess: () => ok(check, "fixed"),
      onFailure: ({ message }) => failure(check, `The fix failed. ${message}`),
    }),
  )
  if (tried.length > 0) findings = [...tried, ...(yield* examine)]
  yield* flags.json
    ? printJson(findings.map(({ fix, ...finding }) => ({ ...finding, fixable: fix !== undefined })))
    : print(...table(findings.map(({ level, check, message }) => [`${MARKS[level]} ${check}`, message])))
  const failures = findings.filter(({ level }) => level === "failure")
  if (failures.length === 0) return
  const fixable = flags.fix ? 0 : failures.filter(({ fix }) => fix).length
  return yield* refuse(
    `\n${count(failures.length, "check")} failed.${fixable > 0 ? ` \`c3 doctor --fix\` fixes ${fixable}.` : ""}`,
  )
})
