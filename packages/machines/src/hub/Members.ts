// A hub's members: who they are, which are connected, and which routes each holds or was asked from.
import type { RouteId } from "@c3/core/ports/Route"
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { ago } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"
import type { Connection } from "../link/Connection.ts"
import type { MemberClient } from "../link/Rpcs.ts"
import { localName } from "../Names.ts"
import { machineRepo, type MachineRow } from "./MachineRepo.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** A member has been added, changed or removed, or has connected or left. */
    readonly machineChanged: { readonly name: string }
    /** Another machine holds the route now. */
    readonly holderChanged: { readonly route: RouteId }
  }
}

const NAME_KEY = "machines:name"
/** A task or a schedule that was set up from a topic may report there for this long. */
const ASKED_LASTS = Duration.days(90)
const CALL_DEADLINE = Duration.minutes(15)

const make = Effect.gen(function* () {
  const store = yield* Store
  const hooks = yield* Hooks
  const repo = machineRepo(store.sql)
  const known = new Map((yield* repo.all).map((it) => [it.name, it]))
  const links = new Map<string, Connection<MemberClient>>()
  const holders = new Map<RouteId, string>()
  const askedAt = new Map<string, number>()
  for (const { route, machine, holds, askedAt: at } of known.size > 0 ? yield* repo.routes : []) {
    if (holds) holders.set(route, machine)
    if (at !== undefined) askedAt.set(`${route}:${machine}`, at)
  }
  let ownName = yield* store.get(NAME_KEY)

  const changed = (name: string): Effect.Effect<void> => hooks.emit("machineChanged", { name })
  const whenCommitted = (
    apply: () => unknown,
    tell: Effect.Effect<void> = Effect.void,
  ): Effect.Effect<void> => store.afterCommit(Effect.zipRight(Effect.sync(apply), tell))

  const save = Effect.fnUntraced(function* (machine: MachineRow) {
    // A laptop's host name changes with its network, so the first one is kept.
    if (ownName === undefined) yield* store.set(NAME_KEY, (ownName = localName()))
    yield* repo.save(machine)
    yield* whenCommitted(() => known.set(machine.name, machine), changed(machine.name))
  })

  return {
    /** The hub's own name. */
    ownName: (): string => ownName ?? localName(),
    all: (): ReadonlyArray<MachineRow> => [...known.values()],
    get: (name: string) => known.get(name),
    save,
    /** Move its routes to the hub first. */
    forget: Effect.fnUntraced(function* (name: string) {
      yield* repo.remove(name)
      const drop = (): void => {
        known.delete(name)
        for (const key of askedAt.keys()) if (key.endsWith(`:${name}`)) askedAt.delete(key)
      }
      yield* whenCommitted(drop, changed(name))
    }),

    /** Undefined while it is away. */
    linkTo: (name: string) => links.get(name),
    /** A newer link takes the place of an older one. */
    connected: Effect.fnUntraced(function* (machine: MachineRow, link: Connection<MemberClient>) {
      links.get(machine.name)?.close("the machine has connected again")
      links.set(machine.name, link)
      yield* save({ ...machine, seenAt: yield* Clock.currentTimeMillis })
    }),
    left: Effect.fnUntraced(function* (link: Connection<MemberClient>) {
      const [name] = [...links].find(([, it]) => it === link) ?? []
      if (name === undefined) return
      const machine = known.get(name)
      links.delete(name)
      if (machine) yield* save({ ...machine, seenAt: yield* Clock.currentTimeMillis })
    }),
    /** Calls an endpoint on a member. Its answer is decoded here, since a member is not trusted. */
    call: <Input, Output, InputJson, OutputJson>(
      machine: string,
      { name, input, output }: Endpoint<Input, Output, InputJson, OutputJson>,
      value: Input,
    ): Effect.Effect<Output, Refusal> =>
      Effect.suspend(() => {
        const link = links.get(machine)
        if (!link) return refuse(`${machine} is away. Try again when it is back.`)
        const outdated = () =>
          refuse(`c3 on ${machine} gave an answer that this version cannot read. Update both.`)
        return link.client.Call({ name, body: Schema.encodeSync(input)(value) }).pipe(
          Effect.mapError((error) =>
            refuse(
              error._tag === "Refusal"
                ? error.message.slice(0, 4000)
                : `The link to ${machine} dropped, so c3 cannot tell whether that happened.`,
            ),
          ),
          Effect.catchAllDefect((defect) =>
            refuse(`c3 on ${machine} failed: ${preview(String(defect), 200)}`),
          ),
          Effect.timeoutFail({
            duration: CALL_DEADLINE,
            onTimeout: () => refuse(`${machine} has not answered.`),
          }),
          Effect.flatMap((answer) => Effect.mapError(Schema.decodeUnknown(output)(answer), outdated)),
        )
      }),

    /** Undefined for a route that the hub holds. */
    holderOf: (route: RouteId) => holders.get(route),
    /** The name of the machine that holds a route, be that the hub. */
    machineOf: (route: RouteId): string => holders.get(route) ?? ownName ?? localName(),
    routesOf: (name: string) => [...holders].flatMap(([route, holder]) => (holder === name ? route : [])),
    setHolder: Effect.fnUntraced(function* (route: RouteId, name: string | undefined) {
      yield* repo.setHolder(route, name)
      yield* whenCommitted(
        () => (name === undefined ? holders.delete(route) : holders.set(route, name)),
        Effect.zipRight(hooks.emit("holderChanged", { route }), hooks.emit("routeChanged", { route })),
      )
    }),
    /** Lets the machine post in a route that it does not hold. */
    noteAsked: Effect.fnUntraced(function* (route: RouteId, name: string) {
      const now = yield* Clock.currentTimeMillis
      yield* repo.setAsked(route, name, now)
      yield* whenCommitted(() => askedAt.set(`${route}:${name}`, now))
    }),
    /** It may in a route that it holds, or was lately asked from. */
    mayPost: (route: RouteId, name: string): Effect.Effect<boolean> =>
      holders.get(route) === name
        ? Effect.succeed(true)
        : Effect.map(ago(ASKED_LASTS), (since) => (askedAt.get(`${route}:${name}`) ?? -Infinity) > since),
  }
})

export class Members extends Context.Tag("c3/machines/Members")<
  Members,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Members, make)
}
