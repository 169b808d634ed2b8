// `c3 link enrol`: the other machine's half of `c3 join` and `c3 machine add`.
import { recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { keepLastingPaths } from "@c3/client/NodeShim"
import { print } from "@c3/client/Output"
import { prepareAgentSteps, startOrReload } from "@c3/client/Setup"
import { nodeOf, Paths } from "@c3/core/runtime/Paths"
import { VERSION } from "@c3/core/runtime/Version"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { text } from "node:stream/consumers"
import { AddMember, Identify, JoinHub } from "../Api.ts"
import { PROTOCOL } from "../link/Wire.ts"
import { authorize, authorizedLine } from "../ssh/AuthorizedKeys.ts"
import { type Answer, ANSWER_MARKER, Request } from "./Enrolment.ts"

const answer = Effect.gen(function* () {
  const request = yield* Effect.mapError(
    Schema.decodeUnknown(Schema.parseJson(Request))(yield* Effect.promise(() => text(process.stdin))),
    () => refuse("This command is for c3 join and c3 machine add, on another machine."),
  )
  if (request.protocol !== PROTOCOL)
    return yield* refuse(
      `It has c3 ${VERSION}, which cannot work with this one. Run c3 update ${request.protocol < PROTOCOL ? "here" : "there"}.`,
    )
  const { role, hosts = "all", publicKey } = request
  const connectAgents = yield* prepareAgentSteps({ hosts })
  // A hub has been set up at its own desk, whose settings a login over SSH may lack.
  if (role === "member") yield* recordEnvironment
  yield* Effect.zipRight(keepLastingPaths, startOrReload)
  const own = yield* callBroker(Identify, { as: role })
  if (own.id === request.id) return yield* refuse("That is this machine itself.")
  const member = request.name ?? own.name
  const notes =
    role === "hub"
      ? yield* callBroker(AddMember, { id: request.id, name: member })
      : [
          ...(yield* callBroker(JoinHub, { hub: request.id, name: member })),
          ...(yield* connectAgents).failures,
        ]
  const paths = yield* Paths
  const program = [nodeOf(paths), paths.launcher] as const
  if (publicKey)
    yield* authorize(
      authorizedLine(program, role === "hub" ? ["member", member] : ["hub"], publicKey),
      publicKey,
    )
  return { id: own.id, name: role === "hub" ? own.name : member, program, notes }
})

export const enrol = () =>
  answer.pipe(
    Effect.catchAll(({ message }) => Effect.succeed<Answer>({ refused: message })),
    Effect.flatMap((result) => print(`\n${ANSWER_MARKER}${JSON.stringify(result)}`)),
  )
