// Offers topics in the private chat with the bot, which need no group and no second pairing.
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { atTerminal, choose } from "@c3/client/Questions"
import { Effect, Schedule } from "effect"
import { TURN_ON_PRIVATE_TOPICS } from "../outbound/Topics.ts"
import { CheckPrivateTopics } from "../pairing/Endpoints.ts"

/** Telegram does not announce that they were turned on, so setup asks. */
const recheck = Schedule.spaced("1 second")

const PLACES = [
  { place: "private", choice: "In my private chat with the bot: one switch in BotFather" },
  { place: "group", choice: "In a group, which others can join" },
  { place: "none", choice: "Nowhere for now: one conversation is enough" },
] as const

const check = callBroker(CheckPrivateTopics, {})

export const hasPrivateTopics = Effect.map(check, ({ areOn }) => areOn)

const waitForThem = Effect.gen(function* () {
  yield* print(`\n${TURN_ON_PRIVATE_TOPICS}`, "  Waiting for that…")
  const areOn = Effect.orElseSucceed(hasPrivateTopics, () => false)
  yield* Effect.timeoutOption(Effect.repeat(areOn, { schedule: recheck, until: (on) => on }), "10 minutes")
})

/** Returns whether the person needs a group. With no terminal they do, unless the private chat has topics. */
export const needsGroup = Effect.gen(function* () {
  if (!(yield* hasPrivateTopics)) {
    if (!atTerminal()) {
      yield* print(
        `\nTo need no group, stop here and run this again after one step: ${TURN_ON_PRIVATE_TOPICS}`,
      )
      return true
    }
    const { place } = yield* choose("Each project gets a topic. Where should they be?", PLACES)
    if (place !== "private") return place === "group"
    yield* waitForThem
  }
  const { areOn, usersCreateThem } = yield* check
  yield* print(
    areOn
      ? "✓ Your private chat with the bot has topics. To add a group later, run: c3 pair group"
      : "! Topics are still off, so the private chat is one conversation until you turn them on.",
    areOn &&
      usersCreateThem &&
      "  On Android, each message sent outside a topic makes a new one. To avoid that, stop users from creating threads, in the same settings.",
  )
  return false
})
