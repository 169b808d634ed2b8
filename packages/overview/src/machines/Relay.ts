// Runs one of the page's operations on a member, and checks what comes back.
import { secretIn } from "@c3/core/outbound/secrets/FileFilter"
import { mask, type Rules } from "@c3/core/outbound/secrets/Masking"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { RouteId } from "@c3/core/ports/Route"
import { describeIssues } from "@c3/core/runtime/Endpoints"
import { operation } from "@c3/core/runtime/Operation"
import { Members } from "@c3/machines/hub/Members"
import { OpenPath, type Outcome, Ship } from "@c3/review/Api"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { AttachTerminal, CreateAgent, OnMachine, StartTask } from "../Api.ts"
import { findConversation, home, opened } from "../Places.ts"
import { mapTexts } from "./Checks.ts"
import { findRelayed, mapRoutes } from "./Relayed.ts"
import { RunForHub } from "./Wire.ts"

const movedFrom = (machine: string) =>
  refuse(`That conversation is not on ${machine} now, so nothing changed.`)

const checkPicture = Effect.fnUntraced(function* (file: typeof OpenPath.output.Type, rules: Rules) {
  if (file.opened.kind !== "picture") return file
  const bytes = Buffer.from(file.opened.data, "base64")
  if (yield* secretIn(bytes, rules))
    return yield* refuse("That picture holds one of c3's own secrets, which are never shown.")
  return { ...file, opened: { ...file.opened, data: bytes.toString("base64") } }
})

/** The page would make a link of it. */
const withAddressAsText = ({ url, ...outcome }: Outcome): Outcome =>
  url === undefined ? outcome : { ...outcome, text: `${outcome.text}\n${url}` }

export const relay = operation({
  ...OnMachine,
  run: Effect.fnUntraced(function* ({ machine, name, input }: typeof OnMachine.input.Type) {
    const [members, secrets] = yield* Effect.all([Members, Secrets])
    const rules = secrets.rules(false)
    const target = yield* findRelayed(name)
    if (!members.get(machine)) return yield* refuse("That machine has been removed.")
    yield* Effect.mapError(Schema.decodeUnknown(target.input)(input), (error) =>
      refuse(describeIssues(error)),
    )
    yield* mapRoutes(input, (id, field) =>
      field === "conversation" || members.holderOf(RouteId.make(id)) === machine
        ? Effect.succeed(id)
        : movedFrom(machine),
    )
    // An agent with no conversation of its own reports there.
    if (name === StartTask.name) yield* members.noteAsked((yield* home).id, machine)

    const calling = members.call(machine, { ...RunForHub, output: target.output }, { name, input })
    const answer = mapTexts(
      yield* Effect.mapError(calling, ({ message }) => refuse(mask(message, rules))),
      (text) => mask(text, rules),
    )
    if (name === OpenPath.name) return yield* checkPicture(answer as typeof OpenPath.output.Type, rules)
    if (name === Ship.name) return withAddressAsText(answer as Outcome)
    if (name !== AttachTerminal.name && name !== CreateAgent.name) return answer
    const route = yield* findConversation((answer as typeof CreateAgent.output.Type).conversation)
    return members.holderOf(route.id) === machine ? yield* opened(route) : yield* movedFrom(machine)
  }),
}).web()
