import { checkRunners } from "@c3/agents/setup/Checks"
import { StoreTrouble } from "@c3/client/BrokerApi"
import { callLockHolder } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print, printJson } from "@c3/client/Output"
import { loadConfig, refuseConflict } from "@c3/core/runtime/Config"
import { allSections } from "@c3/core/runtime/Feature"
import { type Check, failure, type Finding, ok, warning } from "@c3/core/runtime/Finding"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { GetStatus } from "@c3/core/status/Api"
import { telegramSection } from "@c3/telegram/Settings"
import { checkTelegram } from "@c3/telegram/setup/Checks"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { count } from "@c3/util/Text"
import { Effect, Either } from "effect"
import { existsSync } from "node:fs"
import { checkHosts, checkService, checkSpeech } from "./Extras.ts"
import { checkDisk, checkModes, checkNode, checkStore } from "./Machine.ts"

const MARKS: Record<Finding["level"], string> = { ok: "✓", warning: "!", failure: "✗" }

const checkConfigAndBroker: Check = Effect.gen(function* () {
  const path = configFile(yield* Paths)
  if (!existsSync(path)) return [failure("Config", `There is no ${path}. Run: c3 setup`)]
  const file = yield* Effect.either(
    Effect.tap(loadConfig(path, yield* allSections), (it) => refuseConflict(path, it)),
  )
  if (Either.isLeft(file)) return [failure("Config", file.left.message)]
  const status = yield* Effect.zipRight(callLockHolder(StoreTrouble, {}), callBroker(GetStatus, {})).pipe(
    Effect.timeoutFail({
      duration: "10 seconds",
      onTimeout: () => refuse("It does not answer. Run: c3 stop && c3 start"),
    }),
    Effect.either,
  )
  const problems = Either.match(status, {
    onRight: (it) => it.problems,
    onLeft: ({ _tag }) => (_tag === "NotRunning" ? undefined : []),
  })
  const telegram = yield* checkTelegram(Either.getOrThrow(telegramSection(file.right)), problems)
  const broker = Either.match(status, {
    onLeft: ({ _tag, message }) => [(_tag === "NotRunning" ? warning : failure)("Broker", message)],
    onRight: ({ pid, routes }) => [
      ok("Broker", `running, pid ${pid}`),
      ...(problems ?? [])
        .filter((problem) => !telegram.some(({ message }) => message === problem))
        .map((problem) => failure("Broker", problem)),
      ...routes.flatMap(({ name, unreachable }) =>
        unreachable ? [warning(`Topic ${name}`, unreachable)] : [],
      ),
    ],
  })
  return [ok("Config", path), ...telegram, ...broker]
})

const examine = Effect.map(
  Effect.all(
    [
      checkNode,
      checkStore,
      checkDisk,
      checkModes,
      checkConfigAndBroker,
      checkHosts,
      checkRunners,
      checkSpeech,
      checkService,
    ],
    { concurrency: "unbounded" },
  ),
  (findings) => findings.flat(),
)

export const runDoctor = Effect.fnUntraced(function* (flags: {
  readonly fix: boolean
  readonly json: boolean
}) {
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
    `\n${count(failures.length, "check")} failed.${fixable > 0 ? ` \`c3 doctor --fix\` mends ${fixable}.` : ""}`,
  )
})
