// Detects the Go C3's broker.
import { type Folders, mcpSocket, pidFile, wireSocket } from "@c3/core/runtime/Paths"
import { readText } from "@c3/util/JsonFile"
import { isAlive } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { isListening } from "@c3/util/Sockets"
import { commandLineOf } from "@c3/util/system/System"
import { Effect } from "effect"

/**
 * Fails while the Go broker runs in these folders. It uses our pid file and wire socket, and its `flock` cannot be
 * tested from Node. Ours runs as `node`, and opens its MCP socket before the wire's and closes it after.
 */
export const refuseBesideGoBroker = Effect.fnUntraced(function* (folders: Folders) {
  const pid = Number.parseInt((yield* readText(pidFile(folders))) ?? "")
  const alive = pid !== process.pid && isAlive(pid)
  const running =
    (alive && /^(\S*\/)?c3-broker( |$)/.test(yield* commandLineOf(pid))) ||
    ((yield* isListening(wireSocket(folders))) && !(yield* isListening(mcpSocket(folders))))
  if (running)
    return yield* refuse(
      `The Go C3's broker is running${alive ? ` (pid ${pid})` : ` on ${wireSocket(folders)}`}. ` +
        `Close the sessions that use it, as they start it again, and stop it${alive ? ` with \`kill ${pid}\`` : ""} ` +
        "or through its systemd unit. Then run: c3 import",
    )
})
