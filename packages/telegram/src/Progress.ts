/** Shows a running turn in one silent message. A draft would disable the send button on Android. */
import { type ProgressView, SendFailed } from "@c3/core/ports/Channel"
import type { Route } from "@c3/core/ports/Route"
import { Effect } from "effect"
import { Chats } from "./Chats.ts"
import { classify, isNotModified, unreachable } from "./Failures.ts"
import { makeLandingCheck } from "./Misplaced.ts"
import type { CallKind } from "./outbound/RateLimits.ts"
import type { TextPart } from "./render/Part.ts"
import { render } from "./render/Render.ts"
import { addressOf, textFields } from "./outbound/Requests.ts"
import { Scheduler } from "./outbound/ChatApi.ts"

const kindOf = (messageId: number | undefined): CallKind => (messageId === undefined ? "send" : "edit")

export const makeProgress = Effect.gen(function* () {
  const chats = yield* Chats
  const scheduler = yield* Scheduler
  const checkLanding = yield* makeLandingCheck

  const show = (route: Route, part: TextPart, id: number | undefined): Effect.Effect<number, SendFailed> => {
    const call = scheduler.call(route.chat, kindOf(id), { priority: "progress" })
    const fields = textFields(part)
    if (id === undefined) {
      const message = { ...addressOf(route), ...fields, disable_notification: true }
      return call((api, signal) => api.sendMessage(message, signal)).pipe(
        Effect.mapError(classify),
        Effect.tap((sent) => checkLanding(route, sent)),
        Effect.map((sent) => sent.message_id),
      )
    }
    return call((api, signal) =>
      api.editMessageText({ chat_id: route.chat, message_id: id, ...fields }, signal),
    ).pipe(
      Effect.catchIf(isNotModified, () => Effect.void),
      Effect.mapBoth({ onFailure: classify, onSuccess: () => id }),
    )
  }

  const progress: ProgressView = {
    delay: (route, id) => scheduler.delay(route.chat, kindOf(id), "progress"),
    show: (route, content, id) =>
      chats.isPaired(route.chat)
        ? show(route, render({ ...content, single: true }).at(-1) as TextPart, id)
        : unreachable("unpaired"),
    remove: ({ chat }, id) =>
      scheduler
        .call(chat)((api, signal) => api.deleteMessage({ chat_id: chat, message_id: id }, signal))
        .pipe(Effect.asVoid, Effect.mapError(classify)),
  }
  return progress
})
