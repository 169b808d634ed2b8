import { Effect } from "effect"
import { expect, test } from "vitest"
import { execute, runProgram } from "./Processes.ts"

const node = (code) => [process.execPath, "-e", code]
const failure = (line, options) => Effect.runPromise(Effect.flip(execute(line, { env: {}, ...options })))
const WAIT = "setInterval(() => {}, 1000)"

test("the program gets the input and only the environment that is given", async () => {
  const code = "console.log(process.env.A, process.env.PATH, fs.readFileSync(0, 'utf8'))"
  expect(await Effect.runPromise(runProgram(node(code), { env: { A: "a" }, input: "in" }))).toBe(
    "a undefined in\n",
  )
})

test("a failure has the exit code and both ends of standard error", async () => {
  const code = "console.error('first', 'x'.repeat(99), 'last'); process.exitCode = 3"
  expect(await failure(node(code), { stderrKept: 5 })).toMatchObject({
    reason: "exit",
    exitCode: 3,
    stderr: "first…last\n",
  })
})

test.each([
  ["missing", ["/no/such/program"], {}],
  ["timeout", node(WAIT), { timeout: 1 }],
  ["overflow", node(`console.log("too long"); ${WAIT}`), { maxOutput: 2 }],
  ["exit", node(""), { until: "ready" }],
])("tells the reason %s", async (reason, line, options) => {
  expect((await failure(line, options)).reason).toBe(reason)
})

test("stopping a group reaches a descendant, and waits for it", async () => {
  const code = `process.on("SIGTERM", () => (console.log("ended"), process.exit())); console.log("ready"); ${WAIT}`
  const line = ["/bin/sh", "-c", '"$0" "$@" & wait', ...node(code)]
  const running = runProgram(line, { env: {}, ownGroup: true, until: "ready" })
  expect(await Effect.runPromise(running)).toBe("ready\nended\n")
})
