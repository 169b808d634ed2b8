// The registry of channels. Callers get each behind the filter for secrets, so nothing can bypass that.
import { Context, Effect, Layer } from "effect"
import type { Channel } from "../ports/Channel.ts"
import type { Content } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { filterChannel, prepare } from "./FilteredChannel.ts"
import { Secrets } from "./secrets/Secrets.ts"

const make = Effect.gen(function* () {
  const routes = yield* Routes
  const secrets = yield* Secrets
  const channels = new Map<string, { readonly bare: Channel; readonly filtered: Channel }>()
  const all = (): ReadonlyArray<Channel> => {
    const registered = [...channels.values()].map(({ filtered }) => filtered)
    const only = registered.find((it) => it.isOnly?.())
    return only ? [only] : registered.filter((it) => !it.isOnly)
  }
  const find = (name: string): { readonly bare: Channel; readonly filtered: Channel } => {
    const found = channels.get(name)
    if (!found) throw new Error(`No channel named ${name} is registered`)
    return found
  }
  return {
    register: <Part>(bare: Channel<Part>) =>
      Effect.sync(() => void channels.set(bare.name, { bare, filtered: filterChannel(bare, secrets) })),
    all,
    /** Every channel registers while the broker starts, before any route has work. */
    of: (route: Pick<Route, "channel">) => find(route.channel).filtered,
    /** As the channel's `render`, with a button that shows an operator what was masked. It is the outbox's to call. */
    prepare: (route: Route, content: Content) => prepare(find(route.channel).bare, secrets, content),
    /** The cause and the fix, or null while the route works. */
    whyUnreachable: ({ channel, unreachable }: Route) =>
      unreachable && (find(channel).bare.explainUnreachable?.(unreachable) ?? "It takes no messages."),
    /** Where to tell the operator about trouble: on the given channel, or else the first that has such a place. */
    operatorRoute: Effect.fnUntraced(function* (name?: string) {
      for (const channel of all()) {
        const place = name === undefined || name === channel.name ? yield* channel.operatorPlace : undefined
        if (place) return yield* routes.ensure(place)
      }
      return undefined
    }),
  }
})

/** The channels of this build. One that is not set up still registers, and answers `later` to sends. */
export class Channels extends Context.Tag("c3/core/Channels")<
  Channels,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Channels, make)
}
