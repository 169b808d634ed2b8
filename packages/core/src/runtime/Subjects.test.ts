import { makeAttachedWith } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { say } from "../ports/Content.ts"
import { subject } from "./Operation.ts"
import { added, handled } from "./Subjects.ts"

/** A subject that answers to one name, in reports and in /stop. */
const named = (name) => {
  const when =
    (part) =>
    ({ args }) =>
      Effect.succeed(args === name || args === "both" ? part : undefined)
  const usage = name.toUpperCase()
  return subject({
    commands: [
      { name: "status", usage, summary: `See the ${name}`, run: when(added(say(`The ${name} is ripe.`))) },
      { name: "stop", usage, summary: `Stop the ${name}`, run: when(handled(say(`Stopped the ${name}.`))) },
      { name: "compact", usage, summary: `Press the ${name}`, run: when(added(say(`Pressed the ${name}.`))) },
    ],
    describe: (asked) =>
      Effect.succeed(
        asked === name
          ? { json: { [name]: true }, routes: [], below: "Ripe." }
          : { json: { [name]: false }, hint: `Or ${name}.` },
      ),
  })
}
const start = makeAttachedWith([{ operations: [named("pear")] }, { operations: [named("plum")] }])

it.scoped("a report gathers each subject's part, and only the most specific subject acts", () =>
  Effect.gen(function* () {
    const { command, say: send, agent } = yield* start
    expect(yield* command("/status both")).toBe("The pear is ripe.\n\nThe plum is ripe.")
    expect(yield* command("/status quince")).toContain("Nothing is named")
    expect(yield* command("/stop both")).toBe("Stopped the plum.")
    expect(yield* command("/stop pear")).toBe("Stopped the pear.")
    expect(agent.controls).toEqual([])
    yield* send("/stop")
    expect(agent.controls).toEqual(["interrupt"])
  }),
)

it.scoped("an action's refusal is shown beside what another subject has done", () =>
  Effect.gen(function* () {
    expect(yield* (yield* start).command("/compact pear")).toMatch(
      /^⚠️ Nothing was done.*\n\nPressed the pear\.$/,
    )
  }),
)

it.scoped("/help and the CLI know the subjects", () =>
  Effect.gen(function* () {
    const { command, cli } = yield* start
    expect(yield* command("/help stop")).toContain("/stop PEAR – stop the pear.\n/stop PLUM – stop the plum.")
    expect(yield* cli("status", { name: "pear" })).toBe("Ripe.")
    expect(JSON.parse(yield* cli("status", { name: "api", json: true }))).toMatchObject({
      pear: false,
      plum: false,
      topics: [{ name: "api" }],
    })
    expect(yield* cli("queue list", { name: "quince" })).toMatch(
      /^refused: Nothing is named.* Or pear\. Or plum\.$/,
    )
  }),
)
