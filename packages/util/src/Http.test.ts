import { expect, it } from "@effect/vitest"
import { Deferred, Effect } from "effect"
import { createServer, request } from "node:http"
import { text } from "node:stream/consumers"
import { listenOnPort, readBody, reject, requestListener } from "./Http.ts"

const serve = Effect.fnUntraced(function* (handle, interruptOnHangUp) {
  const onDefect = () => reject(503, "crashed")
  const server = createServer(yield* requestListener({ handle, onDefect, interruptOnHangUp }))
  yield* listenOnPort(server, 0, "127.0.0.1")
  return () => request({ host: "127.0.0.1", port: server.address().port, method: "POST" })
})

const answerTo = (sent) =>
  Effect.promise(async () => {
    const reply = await new Promise((resolve, fail) => sent.on("response", resolve).on("error", fail))
    return `${reply.statusCode} ${await text(reply)}`
  })

it.scoped("says why it refuses a body over the limit, whether or not its length is stated", () =>
  Effect.gen(function* () {
    const post = yield* serve((incoming) => Effect.map(readBody(incoming, 4, "too big"), String))
    expect(yield* answerTo(post().end("four"))).toBe('200 "four"')
    expect(yield* answerTo(post().end("five!"))).toBe('413 {"message":"too big"}')
    const chunked = post()
    chunked.write("fi")
    expect(yield* answerTo(chunked.end("ve!"))).toBe('413 {"message":"too big"}')
  }),
)

it.scoped("answers a request that crashed", () =>
  Effect.gen(function* () {
    const post = yield* serve(() => Effect.die("bug"))
    expect(yield* answerTo(post().end())).toBe('503 {"message":"crashed"}')
  }),
)

it.scoped("interrupts a call whose caller hangs up, when asked to", () =>
  Effect.gen(function* () {
    const [began, ended] = [yield* Deferred.make(), yield* Deferred.make()]
    const wait = Effect.zipRight(Deferred.succeed(began, true), Effect.never)
    const post = yield* serve(() => Effect.ensuring(wait, Deferred.succeed(ended, "ended")), true)
    const sent = post().on("error", () => {})
    sent.end()
    yield* began
    sent.destroy()
    expect(yield* ended).toBe("ended")
  }),
)
