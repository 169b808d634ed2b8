// Holds the approval policy's view of a tool call, which core needs for cards and cannot form itself.
import { Context, Effect, Layer } from "effect"
import type { ToolUse } from "../ports/Runner.ts"

export interface Judgement {
  /** "Allow this turn" may cover it. */
  readonly isRoutine: boolean
  /** Why it is dangerous, for the card. */
  readonly warning?: string | undefined
}

type Judge = (use: ToolUse, cwd: string) => Judgement

const make = Effect.sync(() => {
  let judge: Judge = () => ({ isRoutine: false })
  return {
    /** The agents feature sets it. Until then nothing is routine. */
    set: (given: Judge): void => void (judge = given),
    judge: (use: ToolUse, cwd: string): Judgement => judge(use, cwd),
  }
})

export class CallJudge extends Context.Tag("c3/core/CallJudge")<
  CallJudge,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(CallJudge, make)
}
