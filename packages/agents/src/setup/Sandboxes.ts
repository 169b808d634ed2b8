// Tells `c3 doctor` which agents have a sandbox. Only the broker can check, since it is its environment that counts.
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { operation } from "@c3/core/runtime/Operation"
import { Effect, Schema } from "effect"
import { Runners } from "../Runners.ts"

export const CheckSandboxes = endpoint(
  "agents/sandboxes",
  Empty,
  Schema.Array(Schema.Struct({ label: Schema.String, problem: Schema.optional(Schema.String) })),
)

export const sandboxes = operation({
  ...CheckSandboxes,
  run: Effect.fnUntraced(function* () {
    const runners = yield* Runners
    return yield* Effect.forEach(
      (yield* runners.installed).filter(({ checkSandbox }) => checkSandbox),
      (runner) => Effect.map(runners.sandboxProblem(runner), (problem) => ({ label: runner.label, problem })),
      { concurrency: "unbounded" },
    )
  }),
})
