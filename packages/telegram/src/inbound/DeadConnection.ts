import { Clock, Duration, Effect } from "effect"
import { networkInterfaces } from "node:os"
import { CallFailed } from "../BotClient.ts"

const LOOK_EVERY = Duration.seconds(5)
/** A wait that took this much longer than asked means that the machine slept. */
const OVERSLEPT = Duration.seconds(15)

/** Link-local and temporary IPv6 addresses come and go without harm, so only IPv4 counts. */
const ownAddresses = (): string =>
  Object.values(networkInterfaces())
    .flatMap((addresses = []) => addresses.filter(({ family, internal }) => family === "IPv4" && !internal))
    .map(({ address }) => address)
    .join(" ")

/**
 * Fails once the machine has slept or lost an address. An open connection is then dead without saying so, and
 * waiting for its deadline could outlast a tap. It does nothing in its first seconds, so a busy loop pays nothing.
 */
export const whenDisrupted = (addresses = ownAddresses): Effect.Effect<never, CallFailed> => {
  const read = (): Effect.Effect<ReadonlyArray<string>> =>
    Effect.orElseSucceed(
      Effect.try(() => addresses().split(" ")),
      () => [],
    )
  let known: ReadonlyArray<string> = []
  return Effect.gen(function* () {
    const before = yield* Clock.currentTimeMillis
    yield* Effect.sleep(LOOK_EVERY)
    const slept =
      (yield* Clock.currentTimeMillis) - before > Duration.toMillis(Duration.sum(LOOK_EVERY, OVERSLEPT))
    const now = yield* read()
    const moved = known.some((address) => address !== "" && !now.includes(address))
    known = now
    if (slept || moved)
      return yield* new CallFailed({
        code: "lost",
        description: slept ? "this machine slept" : "the network changed",
      })
  }).pipe(Effect.forever)
}
