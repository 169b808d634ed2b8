// Keeps the hub told of something that changes on a member.
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { type HookEvents, Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Clock, Duration, Effect, Option } from "effect"
import { Member } from "./Member.ts"
import { Membership } from "./Membership.ts"

const RETRY_AFTER = Duration.seconds(30)

interface Report<Input, Output, R> {
  readonly read: Effect.Effect<Input, never, R>
  /** After any of these, `read` may give something else. */
  readonly causes: ReadonlyArray<keyof HookEvents>
  /** The first change is reported at once, and those that follow within this time together. */
  readonly gap?: Duration.Duration
  readonly onAnswer?: (answer: Output) => Effect.Effect<unknown>
}

/** Sends the report over each new link, and again whenever it differs from the last one sent. */
export const keepHubTold = Effect.fnUntraced(function* <Input, Output, InputJson, OutputJson, R>(
  target: Endpoint<Input, Output, InputJson, OutputJson>,
  { read, causes, gap, onAnswer }: Report<Input, Output, R>,
) {
  const [member, membership, hooks] = yield* Effect.all([Member, Membership, Hooks])
  const services = yield* Effect.context<R>()
  let sent: { readonly link: unknown; readonly json: string } | undefined
  let notBefore = 0
  const worker = yield* makeWorkers(
    "Sending the hub",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      const link = membership.link()
      const now = yield* Clock.currentTimeMillis
      if (!link) return "idle"
      if (now < notBefore) return Duration.millis(notBefore - now)
      const report = yield* Effect.provide(read, services)
      const json = JSON.stringify(report)
      if (gap) notBefore = now + Duration.toMillis(gap)
      if (sent?.link === link && sent.json === json) return "idle"
      const answer = yield* Effect.option(member.request(target, report))
      if (Option.isNone(answer)) return RETRY_AFTER
      if (onAnswer) yield* onAnswer(answer.value)
      sent = { link, json }
      return "idle"
    }),
  )
  for (const event of [...causes, "membershipChanged"] as const)
    yield* hooks.on(event, () => (membership.link() ? worker.wake(target.name) : Effect.void))
})
