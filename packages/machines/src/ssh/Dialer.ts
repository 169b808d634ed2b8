// Keeps a link open over SSH, and dials again when it drops.
import { LINK_MARKER } from "@c3/adapter/link"
import { cleanEnvironment } from "@c3/agents/Launcher"
import { findSshAgent } from "@c3/agents/SshAgent"
import { Paths } from "@c3/core/runtime/Paths"
import type { Refusal } from "@c3/util/Refusal"
import { startProcess } from "@c3/util/system/Spawn"
import { Clock, Duration, Effect, Schedule } from "effect"
import { existsSync } from "node:fs"
import { Duplex } from "node:stream"
import type { Dial } from "../Dial.ts"
import { explainSsh, linkCommand, linkKeyFile, type Trouble } from "./Ssh.ts"

const MAX_BANNER = 64 * 1024
const OPEN_DEADLINE = Duration.seconds(45)
/** A link that lasted this long was a good one, so the next try comes at once. */
const STEADY_AFTER = Duration.seconds(20)

/** From 250 ms, doubling up to 4 s. A server may ban an address that keeps failing to log in, so that waits 5 minutes. */
const redialBackoff = Schedule.exponential("250 millis").pipe(
  Schedule.union(Schedule.spaced("4 seconds")),
  Schedule.intersect(
    Schedule.addDelay(Schedule.identity<Trouble>(), (it) => (it.needsPerson ? "5 minutes" : 0)),
  ),
)

/** Returns the stream from the other end's marker on. Closing the scope ends SSH. */
const open = Effect.fnUntraced(function* (dial: Dial, peer: ReadonlyArray<string>) {
  const key = linkKeyFile(yield* Paths)
  const [program, ...args] = linkCommand(dial, peer, existsSync(key) ? key : undefined)
  const env = cleanEnvironment(process.env)
  const agent = yield* findSshAgent(env)
  const child = yield* Effect.acquireRelease(
    Effect.sync(() => startProcess(program, args, { env: { ...env, SSH_AUTH_SOCK: agent } })),
    (it) => Effect.sync(() => it.kill()),
  )
  let stderr = ""
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-4000)))
  child.stdin.on("error", () => {})
  const begun = Effect.async<Duplex, Trouble>((resume) => {
    const fail = (trouble: Trouble): void => resume(Effect.fail(trouble))
    const marker = `\n${LINK_MARKER}\n`
    let banner = Buffer.alloc(0)
    const read = (chunk: Buffer): void => {
      banner = Buffer.concat([banner, chunk])
      const at = banner.indexOf(marker)
      if (at < 0 && banner.length <= MAX_BANNER) return
      child.stdout.off("data", read).pause()
      if (at < 0) return fail({ message: `The login on ${dial.target} prints too much.`, needsPerson: true })
      child.stdout.unshift(banner.subarray(at + marker.length))
      resume(Effect.succeed(Duplex.from({ readable: child.stdout, writable: child.stdin })))
    }
    child.stdout.on("data", read)
    child.on("error", () =>
      fail({ message: `c3 cannot run ${program}. Install OpenSSH.`, needsPerson: true }),
    )
    child.on("close", () => fail(explainSsh(dial, stderr)))
  })
  return yield* Effect.timeoutFail(begun, {
    duration: OPEN_DEADLINE,
    onTimeout: (): Trouble => ({ message: `${dial.target} does not answer.`, needsPerson: false }),
  })
})

interface Link {
  readonly dial: Dial
  /** Who this machine is to the other, as the arguments of `c3 link`. */
  readonly peer: ReadonlyArray<string>
  /** Returns why the link ended, or refuses with why it was not admitted. */
  readonly serve: (stream: Duplex) => Effect.Effect<string, Refusal>
  readonly onTrouble: (trouble: Trouble) => Effect.Effect<void>
}

export const keepLinked = ({ dial, peer, serve, onTrouble }: Link): Effect.Effect<never, never, Paths> =>
  Effect.gen(function* () {
    const stream = yield* open(dial, peer)
    const openedAt = yield* Clock.currentTimeMillis
    const why = yield* Effect.mapError(serve(stream), ({ message }): Trouble => ({
      message,
      needsPerson: true,
    }))
    yield* Effect.logInfo(`The link to ${dial.target} has ended: ${why}`)
    if ((yield* Clock.currentTimeMillis) - openedAt < Duration.toMillis(STEADY_AFTER))
      return yield* Effect.fail<Trouble>({ message: `The link ended: ${why}.`, needsPerson: false })
  }).pipe(
    Effect.scoped,
    Effect.tapError(onTrouble),
    Effect.retry(redialBackoff),
    Effect.orDie,
    Effect.forever,
  )
