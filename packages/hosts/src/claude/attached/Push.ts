// Gets batches into a Claude Code session, by the best transport that works.
import type { Batch, Reach } from "@c3/core/ports/Session"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Deferred, Duration, Effect, Either, Option } from "effect"
import type { ClaudeProcess } from "./ClaudeProcess.ts"
import type { Mod } from "./Mods.ts"
import type { Expected, Receipts } from "./Receipts.ts"
import { isIdle } from "./Status.ts"

/** Time spent in the host's queue behind a running turn or a dialog does not count. */
const DEADLINE = Duration.seconds(15)
/** Longer than the mod's pause between two tries to reach the broker. */
const MOD_GRACE = Duration.seconds(3)
const TICK = Duration.millis(500)

interface Transport {
  readonly name: string
  readonly available: () => boolean
  /** Hands the batch over. The effect it returns fails if the host turns the batch down. */
  readonly send: (batch: Batch) => Effect.Effect<Effect.Effect<unknown, Refusal>, Refusal>
}

const transportsOf = ({ adapter, launch }: ClaudeProcess, mod: Mod): Array<Transport> => {
  const { CLAUDE_CODE_MESSAGING_SOCKET: socket = "", CLAUDE_CODE_MESSAGING_TOKEN: secret } = adapter.hello.env
  return [
    {
      name: "mod",
      available: mod.present,
      send: ({ token, text }) => mod.start({ id: token, action: "submit", text }),
    },
    {
      name: "inbox",
      available: () => socket !== "",
      send: ({ text }) => {
        const lines = [
          ...(secret ? [{ type: "auth", token: secret }] : []),
          { type: "user", message: { role: "user", content: text }, from: "c3" },
        ]
        const data = lines.map((line) => `${JSON.stringify(line)}\n`).join("")
        return Effect.as(adapter.writeAsChild(socket, data), Effect.void)
      },
    },
    {
      name: "channel",
      available: () => launch.channelOptedIn,
      send: ({ token, text }) =>
        Effect.as(
          adapter.notify("notifications/claude/channel", { content: text, meta: { c3_delivery_id: token } }),
          Effect.void,
        ),
    },
  ]
}

/** `watch` has the transcript read for receipts. */
export const makePush = (host: ClaudeProcess, mod: Mod, receipts: Receipts, watch: Effect.Effect<void>) => {
  const { launch, saved } = host
  const pullReason = launch.interactive ? launch.unhooked : "it does not run in a terminal"
  let transports = pullReason === undefined ? transportsOf(host, mod) : []
  let announced: string | undefined
  let started = false

  const occupied = (): boolean => {
    const status = host.status()
    return status ? !isIdle(status) : saved.turn?.open === true
  }

  const announce = Effect.fnUntraced(function* (used?: string) {
    const transport = used ?? transports.find((it) => it.available())?.name
    if (!started || announced === (transport ?? "pull")) return
    announced = transport ?? "pull"
    const reason = pullReason ?? "this Claude Code is too old; update it"
    const reach: Reach = transport ? { mode: "push", transport } : { mode: "pull", reason }
    yield* host.report({ _tag: "ReachChanged", reach })
  })

  /** Returns false once the deadline has passed. */
  const receipt = Effect.fnUntraced(function* (it: Expected, deadline: Duration.Duration) {
    for (let left = Duration.toMillis(deadline); left > 0 && !it.refused;) {
      it.wantedAt = yield* Clock.currentTimeMillis
      if (Option.isSome(yield* Effect.timeoutOption(Deferred.await(it.received), TICK))) return true
      if (!((it.queued || mod.holds(it.token)) && occupied())) left -= Duration.toMillis(TICK)
    }
    return false
  })

  const attempt = Effect.fnUntraced(function* (transport: Transport, batch: Batch, it: Expected) {
    Object.assign(it, { transport: transport.name, queued: false })
    const turnedDown = Effect.zipRight(yield* transport.send(batch), Effect.never)
    yield* watch
    if (yield* Effect.raceFirst(receipt(it, DEADLINE), turnedDown)) return
    // Neither a hook nor the transcript has named its turn, but another transport would only repeat it.
    if (it.enteredAt !== undefined)
      return yield* receipts.found({ kind: "evidence", token: it.token, how: "pushed" })
    // A transport that fails in silence costs a whole deadline, so the others go first from now on.
    if (!it.refused) transports = [...transports.filter((other) => other !== transport), transport]
    return yield* refuse(`Claude Code did not take the message within ${Duration.toSeconds(DEADLINE)} s.`)
  })

  return {
    announce: Effect.suspend(() => announce()),

    /** Says how the session can be reached, once what the last broker pushed can no longer arrive. */
    start: Effect.fnUntraced(function* (
      inherited: ReadonlyArray<Expected>,
      modAppeared: Effect.Effect<void>,
    ) {
      if (pullReason === undefined) {
        yield* Effect.timeoutOption(modAppeared, MOD_GRACE)
        yield* Effect.forEach(inherited, (it) => receipt(it, Duration.seconds(1)), {
          concurrency: "unbounded",
        })
      }
      started = true
      yield* announce()
    }),

    deliver: Effect.fn("Claude.deliver")(function* (batch: Batch) {
      const fromMembers = batch.items.some(({ message }) => message.sender.role === "member")
      const it = yield* receipts.expect(batch.token, "mod", fromMembers)
      const failures = new Set<string>()
      for (const transport of transports.filter(({ available }) => available())) {
        const result = yield* Effect.either(attempt(transport, batch, it))
        if (Either.isRight(result) || (yield* Deferred.isDone(it.received)))
          return yield* host.fork(announce(transport.name))
        if (it.refused) {
          // Core now knows the mode. Lifting its pause lets it offer what operators wrote.
          announced = undefined
          yield* host.fork(Effect.delay(announce(), TICK))
          return yield* refuse(it.refused)
        }
        failures.add(result.left.message)
      }
      return yield* refuse([...failures].join(" ") || "c3 has no way left to reach this terminal.")
    }),
  }
}
