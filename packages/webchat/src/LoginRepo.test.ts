import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { it } from "@effect/vitest"
import { Effect, Layer, TestClock } from "effect"
import { expect } from "vitest"
import { LoginRepo } from "./LoginRepo.ts"
import { webTables } from "./Tables.ts"

const layer = Layer.provide(LoginRepo.layer, [Hooks.layer, Store.layer(":memory:", [webTables])])

it.effect("a link lasts 10 minutes, and a login 7 days from its last use", () =>
  Effect.gen(function* () {
    const logins = yield* LoginRepo
    const [prompt, late] = [yield* logins.invite, yield* logins.invite]
    yield* TestClock.adjust("599 seconds")
    const login = yield* logins.redeem(prompt)
    yield* TestClock.adjust("1 second")
    expect(yield* logins.redeem(late)).toBeUndefined()

    yield* TestClock.adjust("6 days")
    expect(yield* logins.check(login)).toBe("whole")
    yield* TestClock.adjust("6 days")
    expect(yield* logins.check({ ...login, key: "stolen cookie" })).toBe("cookie")
    yield* TestClock.adjust("25 hours")
    expect(yield* logins.check(login)).toBe("none")

    const unused = yield* logins.invite
    yield* logins.revokeAll
    expect(yield* logins.redeem(unused)).toBeUndefined()
  }).pipe(Effect.provide(layer)),
)
