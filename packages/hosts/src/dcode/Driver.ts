// dcode, which takes prompts and interrupts on its event socket, and says nothing of its turns.
import type { Hello } from "@c3/core/ports/Hello"
import { gatewayTo, type HostGateway, sessionInfo } from "@c3/core/ports/HostDriver"
import { HostLink } from "@c3/core/ports/HostLink"
import type { Connection } from "@c3/core/ports/SessionState"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { Effect, type Scope } from "effect"
import { attachedHost } from "../shared/AttachedHost.ts"
import { findEventSocket, promptsFor, sendEvent } from "./EventSocket.ts"

const HOST = { host: "dcode", label: "dcode" }
const transport = "event socket"
const NO_SOCKET = "its event socket is off: start dcode with DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET=1"
const MAY_HAVE_RETRACTED =
  "If a message was still waiting in dcode's own queue, dcode took that back instead of stopping. Then send /stop and that message again."

const connect = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  hello: Hello,
): Effect.fn.Return<HostGateway, never, Scope.Scope> {
  let socket: string | undefined
  let unanswered = 0

  const own: Connection = yield* link.connect(sessionInfo(HOST, hello), {
    deliver: Effect.fnUntraced(function* ({ token, text }) {
      if (!socket) return yield* refuse(NO_SOCKET)
      for (const payload of promptsFor(text)) {
        yield* sendEvent(socket, { kind: "prompt", payload, correlation_id: token })
        unanswered++
      }
      yield* own.report({ _tag: "Received", token, transport })
    }),
    answer: () => Effect.succeed(false),
    controls: {
      whyNot: () => "dcode cannot do that from chat. Do it at the terminal.",
      interrupt: Effect.gen(function* () {
        if (!socket) return yield* refuse(`c3 cannot stop dcode, as ${NO_SOCKET}. Press Esc there instead.`)
        const turnId = randomId()
        yield* sendEvent(socket, { kind: "signal", payload: "interrupt", correlation_id: turnId })
        const text = unanswered > 1 ? MAY_HAVE_RETRACTED : ""
        unanswered = Math.max(0, unanswered - 1)
        yield* own.report({ _tag: "TurnFinished", turnId, outcome: "interrupted", text })
      }),
    },
  })

  const look = Effect.gen(function* () {
    socket = yield* findEventSocket(hello)
    if (socket) yield* own.report({ _tag: "ReachChanged", reach: { mode: "push", transport } })
  })
  const looked = yield* Effect.forkScoped(
    Effect.gen(function* () {
      yield* look
      if (!socket) yield* own.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: NO_SOCKET } })
      // With no id from the host, the adapter's own lets it return to its topic after a long outage.
      yield* own.report({ _tag: "Identified", conversation: hello.instance })
    }),
  )

  return {
    ...gatewayTo(own),
    sessionFor: Effect.fnUntraced(function* ({ name }) {
      yield* looked.await
      if (name === "reply") unanswered = 0
      // dcode may start its MCP servers before it opens the socket.
      if (name === "attach" && !socket) yield* look
      return own
    }),
  }
})

export const attachedDcode = attachedHost({
  driver: Effect.map(HostLink, (link) => ({
    ...HOST,
    // It gives its MCP library's name, so only the installer's argument identifies it.
    recognises: ({ args }) => args.join(" ").includes("--host dcode"),
    connect: ({ hello }) => connect(link, hello),
  })),
})
