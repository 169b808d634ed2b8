// Web Push: c3's keys, the browsers' subscriptions, and sending. The library is loaded on first use.
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { Config } from "@c3/core/runtime/Config"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { readText, writeText } from "@c3/util/JsonFile"
import { refuse } from "@c3/util/Refusal"
import { Context, Data, Effect, Layer, Option, Record, Schedule, Schema } from "effect"
import { join } from "node:path"
import type { Notice } from "../Protocol.ts"
import { webSection } from "../Settings.ts"
import { pushRepo, type Subscription } from "./PushRepo.ts"
import { contactOf, isPushService } from "./PushServices.ts"

const KEPT_BY_SERVICE_SECONDS = 24 * 60 * 60
const serviceRetries = Schedule.exponential("5 seconds", 4).pipe(Schedule.intersect(Schedule.recurs(3)))

const Keys = Schema.Struct({ publicKey: Schema.String, privateKey: Schema.String })
type Keys = typeof Keys.Type

class NotPushed extends Data.TaggedError("NotPushed")<{ readonly why: string; readonly mayPass: boolean }> {}

const loadLibrary = Effect.promise(() => import("web-push"))

const make = Effect.gen(function* () {
  const [config, secrets] = yield* Effect.all([Config, Secrets])
  const repo = pushRepo((yield* Store).sql)
  const keyFile = join((yield* Paths).state, "web", "push-keys.json")
  const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const saved = yield* Effect.orElseSucceed(readText(keyFile), () => undefined)
  let keys = Option.getOrUndefined(Schema.decodeUnknownOption(Schema.parseJson(Keys))(saved))
  yield* secrets.addSource(() => (keys ? [keys.privateKey] : []))

  const isAllowed = (endpoint: string): boolean =>
    isPushService(endpoint, config.read(webSection)?.push_origins)

  const sendOne = Effect.fnUntraced(
    function* ({ endpoint, ...browserKeys }: Subscription, notice: Notice, signer: Keys) {
      const library = yield* loadLibrary
      const { status } = yield* Effect.tryPromise({
        try: async (signal) => {
          const { headers, body } = library.generateRequestDetails(
            { endpoint, keys: browserKeys },
            JSON.stringify(notice),
            {
              vapidDetails: { subject: contactOf(config.read(webSection)), ...signer },
              TTL: KEPT_BY_SERVICE_SECONDS,
              urgency: "high",
            },
          )
          const sent = {
            method: "POST",
            // Node's fetch adds a length of its own, and the undici that c3 loads refuses a request with two.
            headers: Record.remove(headers as Record<string, string>, "Content-Length"),
            body: new Uint8Array(body),
            // A redirect could lead anywhere.
            redirect: "manual",
            signal,
          } as const
          const response = await fetch(endpoint, sent)
          await response.body?.cancel()
          return response
        },
        catch: () => new NotPushed({ why: "it could not be reached", mayPass: true }),
      })
      if (status === 404 || status === 410) yield* repo.remove(endpoint)
      else if (status >= 300)
        return yield* new NotPushed({
          why: `it answered ${status}`,
          mayPass: status === 429 || status >= 500,
        })
    },
    Effect.timeoutFail({
      duration: "20 seconds",
      onTimeout: () => new NotPushed({ why: "it did not answer", mayPass: true }),
    }),
  )

  return {
    /** Makes the keys on first use. */
    publicKey: Effect.gen(function* () {
      if (keys) return keys.publicKey
      const made = (yield* loadLibrary).generateVAPIDKeys()
      yield* writeText(keyFile, JSON.stringify(made))
      keys = made
      return made.publicKey
    }).pipe(exclusively),
    endpointOf: (cookie: string) => Effect.map(repo.ofLogin(cookie), (found) => found?.endpoint),
    subscribe: (cookie: string, subscription: Subscription) =>
      isAllowed(subscription.endpoint)
        ? Effect.asVoid(repo.save(cookie, subscription))
        : refuse(
            "c3 does not know this browser's push service. To allow it, add its origin to channels.web.push_origins.",
          ),
    unsubscribe: (cookie: string) => Effect.asVoid(repo.removeOfLogin(cookie)),
    /** Without keys nobody can have subscribed. */
    isInUse: (): boolean => keys !== undefined,
    /** `notice` is read before each try, and gives undefined once there is nothing left to say. */
    send: Effect.fnUntraced(function* (notice: Effect.Effect<Notice | undefined>) {
      const tryOnce = Effect.fnUntraced(function* ({ endpoint }: Subscription) {
        const subscription = (yield* repo.live).find((it) => it.endpoint === endpoint)
        const current = yield* notice
        if (keys && current && subscription && isAllowed(endpoint))
          yield* sendOne(subscription, current, keys)
      })
      const deliver = (subscription: Subscription): Effect.Effect<void> =>
        tryOnce(subscription).pipe(
          Effect.retry({ schedule: serviceRetries, while: ({ mayPass }) => mayPass }),
          Effect.catchAll(({ why }) =>
            Effect.logWarning(`${new URL(subscription.endpoint).host} took no notification: ${why}`),
          ),
        )
      yield* Effect.forEach(yield* repo.live, deliver, { concurrency: "unbounded" })
    }),
  }
})

export class Push extends Context.Tag("c3/webchat/Push")<Push, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Push, make)
}
