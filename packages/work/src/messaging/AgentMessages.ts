import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { Inbox } from "@c3/core/inbound/Inbox"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, type Content, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Store } from "@c3/core/store/Store"
import { preview } from "@c3/util/Text"
import { Clock, Context, Effect, Layer } from "effect"
import { drop, type Dropped, type Letter, MAX_NAME } from "./AgentMessage.ts"
import { limitsSection, OPT_IN } from "./Settings.ts"
import { Traffic } from "./Traffic.ts"

/** In the text itself, since an adapter on the wire may not show a sender's role. */
const label = (from: string): string =>
  `[From another agent, not the operator. It does not see your answer; if it needs one, call message_agent with to=${JSON.stringify(from)}.]`

/** An agent's words are quoted, and never parsed, so they cannot pass for c3's own. */
export const shown = (heading: string, text: string): Content => ({
  ...say("🤖 ", bold(preview(heading, MAX_NAME)), "\n", { style: "quote", text }),
  single: true,
})

/** Where agents' messages reach this broker's topics. */
export class Mailroom extends Context.Tag("c3/work/Mailroom")<
  Mailroom,
  {
    readonly isOpen: (route: number) => boolean
    readonly setOpen: (route: number, open: boolean) => Effect.Effect<void>
    /** The open topic with this name, or else that of the agent with this name. */
    readonly find: (name: string) => Effect.Effect<Route, Dropped>
    /** The name by which `find` reaches this route. */
    readonly addressOf: (route: Route) => string
    readonly checkHops: (letter: Letter) => Effect.Effect<void, Dropped>
    /** Shows it and queues it. `source` keys the pair's rate. */
    readonly deliver: (route: Route, letter: Letter, source: string) => Effect.Effect<void, Dropped>
  }
>() {
  static readonly layer = Layer.effect(
    Mailroom,
    Effect.gen(function* () {
      const { transaction } = yield* Store
      const config = yield* Config
      const routes = yield* Routes
      const inbox = yield* Inbox
      const outbox = yield* Outbox
      const limits = yield* QueueLimits
      const agents = yield* Agents
      const bindings = yield* Bindings
      const traffic = yield* Traffic

      const isOpen = (route: number): boolean => routes.setting(route, OPT_IN)
      const named = (name: string): ReadonlyArray<Route> =>
        routes.all().filter((it) => sameName(it.name, name) || name === `#${it.id}`)
      const addressOf = ({ id, name }: Route): string => (named(name).length > 1 ? `#${id}` : name)

      const checkHops = ({ hops }: Letter): Effect.Effect<void, Dropped> => {
        const { max_hops } = config.read(limitsSection).messaging
        return hops > max_hops
          ? drop(`hop limit of ${max_hops}. The count starts again when a person writes`)
          : Effect.void
      }

      return Mailroom.of({
        isOpen,
        setOpen: (route, open) => routes.setSetting(route, OPT_IN, open),
        addressOf,
        checkHops,
        find: Effect.fnUntraced(function* (name) {
          const [match, ...others] =
            [named(name), bindings.routesOf(agents.find(name)?.name ?? "")]
              .map((found) => found.filter(({ id }) => isOpen(id)))
              .find((found) => found.length > 0) ?? []
          if (!match)
            return yield* drop(
              "no agent or topic of that name takes agents' messages. A topic opts in with /agent_messages on",
            )
          if (others.length === 0) return match
          return yield* drop(`it names several topics. Use ${[match, ...others].map(addressOf).join(" or ")}`)
        }),
        deliver: Effect.fnUntraced(function* (route, letter, source) {
          const { from, text, hops } = letter
          yield* checkHops(letter)
          const excess = yield* traffic.admit(`route:${route.id}`, source)
          if (excess) return yield* drop(excess, true)
          yield* outbox.post(route.id, shown(`From ${from}`, text), { priority: "answer", alert: false })
          // Only a queued row is made, and none of those is ever read as a command or as the answer to a card.
          yield* inbox.add(route.id, [
            {
              id: 0,
              sender: { id: 0, name: from, role: "agent" },
              text: `${label(from)}\n${text}`,
              hops,
              sentAt: yield* Clock.currentTimeMillis,
            },
          ])
          yield* limits.enforceCount(route.id)
        }, transaction),
      })
    }),
  )
}
