import { Effect } from "effect"
import { Outbox } from "./Outbox.ts"

export const makeRouteFinder = Effect.map(Outbox, ({ routeOf }) => routeOf)
