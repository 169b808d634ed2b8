// Connects the adapter that a managed agent launches to that agent's session.
import type { Hello } from "@c3/core/ports/Hello"
import type { HostDriver } from "@c3/core/ports/HostDriver"
import { HostDrivers } from "@c3/core/runtime/HostDrivers"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, Layer } from "effect"
import { Managed } from "./Managed.ts"

const CATCH_UP_WAIT = Duration.seconds(5)

/** Serves every adapter that a managed session launches, ahead of the driver that would attach it as a terminal. */
export const gatewayLayer = Layer.effectDiscard(
  Effect.gen(function* () {
    const managed = yield* Managed
    const sessionOf = ({ env }: Hello) => managed.bySecret(env.C3_SESSION ?? "")
    const driver: HostDriver = {
      host: "managed",
      label: "A managed agent",
      recognises: ({ env }) => env.C3_SESSION !== undefined,
      connect: ({ hello }) =>
        Effect.succeed({
          info: { cwd: hello.cwd, interactive: true, reportsAnswers: true, managed: true },
          hook: ({ args }) =>
            sessionOf(hello)?.runner?.hook?.(args) ??
            Effect.succeed(typeof args.when_alone === "string" ? args.when_alone : ""),
          sessionFor: () =>
            Effect.fromNullable(sessionOf(hello)).pipe(
              Effect.tap(({ runner }) =>
                Effect.ignore(Effect.timeout(runner?.caughtUp ?? Effect.void, CATCH_UP_WAIT)),
              ),
              Effect.mapBoth({
                onSuccess: ({ connection }) => connection,
                onFailure: () => refuse("The c3 session that started this agent has ended."),
              }),
            ),
        }),
    }
    yield* (yield* HostDrivers).register([driver])
  }),
)
