// Finds what `c3 status NAME` and `c3 queue list NAME` are about: a subject such as an agent, or else a topic.
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { findByName } from "../routes/RouteLookup.ts"
import { Routes } from "../routes/Routes.ts"
import { Commands } from "../runtime/Commands.ts"

export const lookUp = Effect.fnUntraced(function* (name: string, view: "status" | "queue") {
  const describers = (yield* Commands).subjects().flatMap(({ describe }) => describe ?? [])
  const parts = yield* Effect.forEach(describers, (describe) => describe(name, view))
  const topic = Effect.mapBoth(findByName((yield* Routes).all(), name), {
    onSuccess: ({ id }) => [id],
    onFailure: ({ message }) => refuse([message, ...parts.flatMap(({ hint }) => hint ?? [])].join(" ")),
  })
  return {
    routes: parts.findLast(({ routes }) => routes)?.routes ?? (yield* topic),
    json: Object.fromEntries(parts.flatMap(({ json }) => Object.entries(json))),
    above: parts.flatMap(({ above }) => above ?? []),
    below: parts.flatMap(({ below }) => below ?? []),
  }
})
