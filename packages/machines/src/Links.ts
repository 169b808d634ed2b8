// Opens the links that this machine dials, and accepts those that others do.
import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { supervise } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import type {} from "@c3/ipc/ControlServer"
import type { Refusal } from "@c3/util/Refusal"
import { age } from "@c3/util/Text"
import { Clock, Context, Effect, FiberMap, FiberSet, Layer } from "effect"
import type { Duplex } from "node:stream"
import type { Dial } from "./Dial.ts"
import { Hub } from "./hub/Hub.ts"
import type { MachineRow } from "./hub/MachineRepo.ts"
import { Members } from "./hub/Members.ts"
import { Member } from "./member/Member.ts"
import { Membership } from "./member/Membership.ts"
import { keepLinked } from "./ssh/Dialer.ts"
import type { Trouble } from "./ssh/Ssh.ts"

/** The key of the link to the hub, which no machine's name can be. */
export const TO_HUB = ""

const make = Effect.gen(function* () {
  const [hub, members, member, membership] = yield* Effect.all([Hub, Members, Member, Membership])
  const [hooks, paths, store] = yield* Effect.all([Hooks, Paths, Store])
  const dialers = yield* FiberMap.make<string>()
  const runDialer = yield* FiberMap.runtime(dialers)<never>()
  const fork = yield* FiberSet.makeRuntime()
  const dialled = new Map<string, string>()
  const troubles = new Map<string, Trouble>()

  const noteTrouble = Effect.fnUntraced(function* (name: string, trouble: Trouble) {
    if (troubles.get(name)?.message !== trouble.message)
      yield* Effect.logWarning(`Cannot reach ${name || "the hub"}. ${trouble.message}`)
    troubles.set(name, trouble)
    if (name === TO_HUB && !membership.link()) yield* membership.setLink(undefined, trouble.message)
  })

  const follow = (name: string, dial: Dial | undefined, peer: ReadonlyArray<string>): Effect.Effect<void> =>
    Effect.sync(() => {
      const wanted = dial && JSON.stringify([dial, peer])
      if (dialled.get(name) === wanted) return
      troubles.delete(name)
      if (wanted) dialled.set(name, wanted)
      else dialled.delete(name)
      const serve = (stream: Duplex): Effect.Effect<string, Refusal> =>
        name === TO_HUB ? member.serve(stream) : hub.serve(stream, name)
      const linking = dial && keepLinked({ dial, peer, serve, onTrouble: (it) => noteTrouble(name, it) })
      // This ends the dialer that was there.
      runDialer(
        name,
        linking ? supervise("A link", Effect.provideService(linking, Paths, paths)) : Effect.void,
      )
    })
  const followMember = (name: string): Effect.Effect<void> => {
    if (members.linkTo(name)) troubles.delete(name)
    return follow(name, members.get(name)?.dial, ["hub"])
  }
  const followHub = (): Effect.Effect<void> => {
    if (membership.link()) troubles.delete(TO_HUB)
    return follow(TO_HUB, membership.joined()?.dial, ["member", membership.joined()?.name ?? ""])
  }

  const accept = (path: string, socket: Duplex): Effect.Effect<unknown> => {
    const [, area, peer, name = ""] = path.split("/")
    if (area !== "link" || store.inMemory) return Effect.void
    return Effect.catchAll(peer === "hub" ? member.serve(socket) : hub.serve(socket, name), ({ message }) =>
      Effect.logWarning(`A link was not admitted. ${message}`),
    )
  }
  yield* hooks.on("controlUpgraded", ({ path = "", socket }) =>
    Effect.sync(() => {
      socket.on("error", () => {})
      fork(
        Effect.ensuring(
          accept(path, socket),
          Effect.sync(() => socket.destroy()),
        ),
      )
    }),
  )
  yield* hooks.on("machineChanged", ({ name }) => followMember(name))
  yield* hooks.on("membershipChanged", followHub)
  const describe = ({ name, seenAt }: MachineRow, now: number): string => {
    if (members.linkTo(name)) return `Machine ${name}: connected`
    const since = seenAt === undefined ? "has not connected yet" : `away for ${age(now - seenAt)}`
    return `Machine ${name}: ${since}. ${troubles.get(name)?.message ?? ""}`.trim()
  }
  yield* (yield* Status).contribute(
    Effect.map(Clock.currentTimeMillis, (now) => ({ notes: members.all().map((it) => describe(it, now)) })),
  )

  return {
    start: Effect.suspend(() =>
      Effect.all([hub.recover, followHub(), ...members.all().map(({ name }) => followMember(name))]),
    ),
    /** Why the last try to reach this machine failed, if this one dials it. */
    troubleWith: (name: string) => troubles.get(name),
    /** Forgets the last failure and its wait. */
    dialAgain: (name: string): Effect.Effect<void> =>
      Effect.suspend(() => (dialled.delete(name), name === TO_HUB ? followHub() : followMember(name))),
  }
})

export class Links extends Context.Tag("c3/machines/Links")<Links, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Links, make)
}
