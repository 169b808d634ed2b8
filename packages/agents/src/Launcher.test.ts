import { isRunning } from "@c3/testkit/Processes"
import { eventually } from "@c3/testkit/Waiting"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { once } from "node:events"
import { expect } from "vitest"
import { cleanEnvironment, makeProgram } from "./Launcher.ts"

it("withholds c3's token, speech keys and hosts' sessions, and keeps logins", () => {
  const kept = {
    PATH: "/bin",
    C3_HOME: "/c3",
    ANTHROPIC_API_KEY: "a",
    CLAUDE_CODE_OAUTH_TOKEN: "b",
    OPENAI_API_KEY: "c",
  }
  const withheld = [
    "C3_TOKEN",
    "C3_SESSION",
    "TELEGRAM_BOT_TOKEN",
    "GROQ_API_KEY",
    "CLAUDECODE",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CODEX_THREAD_ID",
  ]
  const env = { ...kept, ...Object.fromEntries(withheld.map((name) => [name, "secret"])) }
  expect(cleanEnvironment(env, ["OPENAI_API_KEY"])).toEqual(kept)
  expect(cleanEnvironment(env)).not.toHaveProperty("OPENAI_API_KEY")
})

it.live("ends a descendant that has its own group and ignores SIGTERM", () =>
  Effect.gen(function* () {
    const stubborn = `process.on("SIGTERM", () => {}); console.log(process.pid); setInterval(() => {}, 1000)`
    const parent = `child_process.spawn(process.execPath, ["-e", ${JSON.stringify(stubborn)}], { detached: true, stdio: "inherit" })`
    const [child, pid] = yield* Effect.scoped(
      Effect.gen(function* () {
        const program = yield* makeProgram({ path: process.execPath, cwd: "/", env: {} })
        const started = program.spawn(["-e", parent])
        const printed = Number(yield* Effect.promise(() => once(started.process.stdout.resume(), "data")))
        expect(isRunning(printed)).toBe(true)
        return [started, printed]
      }),
    )
    expect(yield* child.exited).toBe("it was killed by SIGTERM")
    yield* Effect.promise(() => eventually(() => !isRunning(pid)))
  }),
)

it.live("keeps a host alive through the loss of its reader, until its commands have been found", () =>
  Effect.gen(function* () {
    const host = `
      console.log(child_process.spawn("/bin/sleep", ["600"], { detached: true, stdio: "ignore" }).pid)
      process.stdin.on("data", () => (fs.writeSync(1, "progress"), console.error("written")))`
    const pid = yield* Effect.scoped(
      Effect.gen(function* () {
        const program = yield* makeProgram({ path: process.execPath, cwd: "/", env: {} })
        const { stdin, stdout, stderr } = program.spawn(["-e", host]).process
        const printed = Number(yield* Effect.promise(() => once(stdout.resume(), "data")))
        yield* Effect.promise(() => once(stdout.destroy(), "close"))
        stdin.write("go")
        expect(yield* Effect.promise(() => once(stderr, "data"))).toEqual(["written\n"])
        return printed
      }),
    )
    yield* Effect.promise(() => eventually(() => !isRunning(pid)))
  }),
)

it.live.skipIf(process.platform !== "linux")("ends the commands of a host that has already quit", () =>
  Effect.gen(function* () {
    const host = `
      console.log(child_process.spawn("/bin/sleep", ["600"], { detached: true, stdio: "ignore" }).pid)
      process.stdin.on("data", () => process.exit())`
    const program = yield* makeProgram({ path: process.execPath, cwd: "/", env: {} })
    const { stdin, stdout } = program.spawn(["-e", host]).process
    const pid = Number(yield* Effect.promise(() => once(stdout.resume(), "data")))
    expect(isRunning(pid)).toBe(true)
    stdin.write("quit")
    yield* Effect.promise(() => eventually(() => !isRunning(pid)))
  }).pipe(Effect.scoped),
)
