// The record of each turn: the messages it took in, all that it said, what it used and how it ended.
import { Context, type Effect, Layer } from "effect"
import { makeTurnRepo } from "./TurnRepo.ts"

/** Every method joins the caller's transaction. Only `Turns` writes. */
export class TurnRecords extends Context.Tag("c3/core/TurnRecords")<
  TurnRecords,
  Effect.Effect.Success<typeof makeTurnRepo>
>() {
  static readonly layer = Layer.effect(TurnRecords, makeTurnRepo)
}
