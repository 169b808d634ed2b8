// The registry of channels. Each is handed out behind the filter for secrets, so nothing can go round that.
import { Context, Effect, Layer } from "effect"
import type { Channel } from "../ports/Channel.ts"
import type { Content } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { filterChannel, prepare, type Prepared } from "./FilteredChannel.ts"
import { Secrets } from "./secrets/Secrets.ts"

/** The channels of this build. One that is not set up still registers, and answers `later` to sends. */
export class Channels extends Context.Tag("c3/core/Channels")<
  Channels,
  {
    readonly register: <Part>(channel: Channel<Part>) => Effect.Effect<void>
    readonly all: () => ReadonlyArray<Channel>
    /** Every channel registers while the broker starts, before any route has work. */
    readonly of: (route: Pick<Route, "channel">) => Channel
    /** As the channel's `render`, with a button that shows an operator what was masked. It is the outbox's to call. */
    readonly prepare: (route: Route, content: Content) => Prepared
    /** The cause and the fix, or null while the route works. */
    readonly whyUnreachable: (route: Route) => string | null
    /** Where to tell the operator about trouble: on the given channel, or else the first that has such a place. */
    readonly operatorRoute: (channel?: string) => Effect.Effect<Route | undefined>
  }
>() {
  static readonly layer = Layer.effect(
    Channels,
    Effect.gen(function* () {
      const routes = yield* Routes
      const secrets = yield* Secrets
      const channels = new Map<string, { readonly bare: Channel; readonly filtered: Channel }>()
      const all = (): ReadonlyArray<Channel> => [...channels.values()].map(({ filtered }) => filtered)
      const find = (name: string): { readonly bare: Channel; readonly filtered: Channel } => {
        const found = channels.get(name)
        if (!found) throw new Error(`No channel named ${name} is registered`)
        return found
      }
      return Channels.of({
        register: (bare) =>
          Effect.sync(() => void channels.set(bare.name, { bare, filtered: filterChannel(bare, secrets) })),
        all,
        of: (route) => find(route.channel).filtered,
        prepare: (route, content) => prepare(find(route.channel).bare, secrets, content),
        whyUnreachable: ({ channel, unreachable }) =>
          unreachable && (find(channel).bare.explainUnreachable?.(unreachable) ?? "It takes no messages."),
        operatorRoute: Effect.fnUntraced(function* (name) {
          for (const channel of all()) {
            const place =
              name === undefined || name === channel.name ? yield* channel.operatorPlace : undefined
            if (place) return yield* routes.ensure(place)
          }
          return undefined
        }),
      })
    }),
  )
}
