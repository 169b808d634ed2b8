// `/notices`: mutes the notices about terminals, in one topic or everywhere.
import { code, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { routeChoice } from "@c3/core/routes/RouteSettings"
import { commandButton } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Effect } from "effect"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** An operator has turned notices on or off everywhere. */
    readonly noticesChosen: { readonly isOn: boolean }
  }
}

/** A topic's own choice wins over the one for everywhere. */
const IN_TOPIC = routeChoice("notices", ["on", "off"], undefined)
const EVERYWHERE = "away:notices"

export const MUTE_BUTTON = commandButton("🔕 Mute", "/notices off")

export const makeIsMuted = Effect.map(
  Effect.all([Routes, Store]),
  ([routes, store]) =>
    (route: RouteId): Effect.Effect<boolean> =>
      Effect.map(
        store.get(EVERYWHERE),
        (everywhere) => (routes.setting(route, IN_TOPIC) ?? everywhere) === "off",
      ),
)

export const setEverywhere = Effect.fnUntraced(function* (isOn: boolean) {
  const [routes, store] = yield* Effect.all([Routes, Store])
  const forgetTopics = Effect.forEach(routes.all(), ({ id }) => routes.setSetting(id, IN_TOPIC, undefined))
  yield* store.transaction(Effect.zipRight(forgetTopics, store.set(EVERYWHERE, isOn ? "on" : "off")))
  yield* (yield* Hooks).emit("noticesChosen", { isOn })
})

export const notices = chatCommand({
  name: "notices",
  usage: "[on|off]",
  section: "away",
  summary: "Mute the notices that a terminal waits or has finished",
  details: "In a topic it is for that topic. In General or the DM it is for all.",
  run: Effect.fnUntraced(function* ({ route: here, args }) {
    const [routes, isMuted] = yield* Effect.all([Routes, makeIsMuted])
    const isOn = args === "" ? !(yield* isMuted(here.id)) : parseSwitch(args)
    if (isOn === undefined) return yield* refuse("Send /notices on or /notices off.")
    if (args !== "")
      yield* here.kind === "topic"
        ? routes.setSetting(here.id, IN_TOPIC, isOn ? "on" : "off")
        : setEverywhere(isOn)
    const where = here.kind === "topic" ? " in this topic" : ""
    return isOn
      ? {
          ...say(
            `🔔 Notices are on${where}. You hear when a terminal waits, or ends a long turn, and nobody types for a minute.`,
          ),
          buttons: [[MUTE_BUTTON]],
        }
      : {
          ...say(
            `🔕 Notices are muted${where}. Cards and answers still come. To undo that, send `,
            code("/notices on"),
          ),
          buttons: [[commandButton("🔔 Unmute", "/notices on")]],
        }
  }),
})
