// The page's operations that can run on a member, and where their inputs name a route.
import { ChangeSteering, ReadSteering } from "@c3/controls/Api"
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import {
  CloseTask,
  ListChanges,
  OpenPath,
  PreviewShipping,
  ReadDiff,
  SendComments,
  Ship,
} from "@c3/review/Api"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Predicate } from "effect"
import {
  AgentChoices,
  AnswerCard,
  ApproveLoop,
  AttachTerminal,
  CancelJob,
  CancelTask,
  CreateAgent,
  StartTask,
} from "../Api.ts"

const RELAYED = [
  AnswerCard,
  AttachTerminal,
  AgentChoices,
  CreateAgent,
  StartTask,
  CancelTask,
  ApproveLoop,
  CancelJob,
  ReadSteering,
  ChangeSteering,
  ListChanges,
  ReadDiff,
  SendComments,
  CloseTask,
  PreviewShipping,
  Ship,
  OpenPath,
] as unknown as ReadonlyArray<Endpoint<unknown, unknown>>

export const findRelayed = (name: string): Effect.Effect<Endpoint<unknown, unknown>, Refusal> =>
  Effect.mapError(Effect.fromNullable(RELAYED.find((it) => it.name === name)), () =>
    refuse("That cannot be done on another machine. Update c3 on both."),
  )

/** `conversation` is one to move into. The others must be on the machine already. */
const ROUTE_FIELDS = ["route", "topic", "leaves", "conversation"] as const

/** Replaces each route's id in an operation's input or output. */
export const mapRoutes = Effect.fnUntraced(function* (
  value: unknown,
  replace: (id: number, field: (typeof ROUTE_FIELDS)[number]) => Effect.Effect<number, Refusal>,
): Effect.fn.Return<unknown, Refusal> {
  if (!Predicate.isRecord(value)) return value
  const copy = { ...value }
  for (const field of ROUTE_FIELDS)
    if (typeof copy[field] === "number") copy[field] = yield* replace(copy[field], field)
  if ("target" in copy) copy.target = yield* mapRoutes(copy.target, replace)
  return copy
})
