import { print } from "@c3/client/Output"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { MakeLink } from "@c3/webchat/Api"
import { Effect, Schema } from "effect"
import { runOnStage, startBroker, TOPIC } from "./Demo.ts"
import { startScriptedAgent } from "./ScriptedAgent.ts"

const play = Effect.gen(function* () {
  const { link } = yield* (yield* Endpoints)
    .call(MakeLink.name, { print: true })
    .pipe(Effect.map(Schema.decodeUnknownSync(MakeLink.output)))
  yield* startScriptedAgent(TOPIC)
  yield* print(
    "The real broker and web chat, with a scripted agent that runs nothing. Open this link and write to it:",
    `\n  ${link}\n`,
    "Ctrl-C ends the demo. To chat with your own agents, run: c3 setup --web",
  )
  return yield* Effect.never
})

/** It takes any free port, so that it can run beside the person's own c3. */
export const runWebDemo = runOnStage(
  Effect.flatMap(startBroker({ schema_version: 1, channels: { web: { listen: "127.0.0.1:0" } } }), (broker) =>
    Effect.provide(play, broker),
  ),
)
