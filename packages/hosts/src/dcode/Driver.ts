import type { HostDriver } from "@c3/core/ports/HostDriver"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { findEventSocket, promptsFor, sendEvent } from "./EventSocket.ts"

const transport = "event socket"
const NO_SOCKET = "its event socket is off: start dcode with DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET=1"
const MAY_HAVE_RETRACTED =
  "If a message was still waiting in dcode's own queue, dcode took that back instead of stopping. Then send /stop and that message again."

export const dcodeDriver: HostDriver = {
  host: "dcode",
  label: "dcode",
  // It gives its MCP library's name, so the installer's argument has to tell.
  recognises: ({ args }) => args.join(" ").includes("--host dcode"),
  connect: Effect.fn("Dcode.connect")(function* (link) {
    const { hello } = link
    let socket: string | undefined
    let unanswered = 0

    const look = Effect.fnUntraced(function* (isFirst: boolean) {
      socket = yield* findEventSocket(hello)
      if (socket) yield* link.report({ _tag: "ReachChanged", reach: { mode: "push", transport } })
      else if (isFirst)
        yield* link.report({ _tag: "ReachChanged", reach: { mode: "pull", reason: NO_SOCKET } })
    })
    const looked = yield* Effect.forkScoped(
      // With no id from the host, the adapter's own lets it return to its topic after a long outage.
      Effect.zipRight(look(true), link.report({ _tag: "Identified", conversation: hello.instance })),
    )

    return {
      info: { cwd: hello.cwd, interactive: true, reportsAnswers: false },
      beforeTool: Effect.fnUntraced(function* ({ name }) {
        yield* looked.await
        if (name === "reply") unanswered = 0
        // dcode may start its MCP servers before it opens the socket.
        if (name === "attach" && !socket) yield* look(false)
      }),
      deliver: Effect.fnUntraced(function* ({ token, text }) {
        if (!socket) return yield* refuse(NO_SOCKET)
        for (const payload of promptsFor(text)) {
          yield* sendEvent(socket, { kind: "prompt", payload, correlation_id: token })
          unanswered++
        }
        yield* link.report({ _tag: "Received", token, transport })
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
          yield* link.report({ _tag: "TurnFinished", turnId, outcome: "interrupted", text })
        }),
      },
    }
  }),
}
