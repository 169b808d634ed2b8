// Probes a Unix socket or a named pipe.
import { Effect } from "effect"
import { connect } from "node:net"

export const isListening = (path: string): Effect.Effect<boolean> =>
  Effect.async((resume) => {
    const socket = connect(path, () => {
      socket.destroy()
      resume(Effect.succeed(true))
    }).on("error", () => resume(Effect.succeed(false)))
  })
