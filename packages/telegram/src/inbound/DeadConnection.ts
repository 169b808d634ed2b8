// Notices when an open connection has probably died with no error.
import { Clock, Effect } from "effect"
import { networkInterfaces } from "node:os"
import { CallFailed } from "../BotClient.ts"

const CHECK_EVERY_MS = 5000
/** A wait that took this much longer than asked means that the machine slept. */
const OVERSLEPT_MS = 15_000

/** Link-local and temporary IPv6 addresses come and go without harm, so only IPv4 counts. */
const ownAddresses = (): ReadonlyArray<string> =>
  Object.values(networkInterfaces())
    .flatMap((addresses = []) => addresses.filter(({ family, internal }) => family === "IPv4" && !internal))
    .map(({ address }) => address)

/**
 * Fails once the machine has slept or lost an address: waiting for the poll's deadline could outlast a tap.
 * It does nothing in its first seconds, so a busy loop pays nothing.
 */
export const watchConnection = (addresses = ownAddresses): Effect.Effect<never, CallFailed> => {
  let known: ReadonlyArray<string> = []
  return Effect.gen(function* () {
    const before = yield* Clock.currentTimeMillis
    yield* Effect.sleep(CHECK_EVERY_MS)
    const slept = (yield* Clock.currentTimeMillis) - before > CHECK_EVERY_MS + OVERSLEPT_MS
    const now = yield* Effect.orElseSucceed(Effect.try(addresses), (): typeof known => [])
    const moved = known.some((address) => !now.includes(address))
    known = now
    const description = slept ? "this machine slept" : "the network changed"
    if (slept || moved) return yield* new CallFailed({ code: "lost", description })
  }).pipe(Effect.forever)
}
