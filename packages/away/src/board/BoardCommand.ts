// `/board`: shows the board now, and turns the pinned one on or off.
import { say } from "@c3/core/ports/Content"
import { NO_THREAD } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { commandButton } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Effect } from "effect"
import { readActivities } from "../Activities.ts"
import { Board, BOARD_CHOICE, entriesFor } from "./Board.ts"
import { boardContent } from "./BoardText.ts"

const TURN_ON = commandButton("📌 Keep it pinned", "/board on")

export const boardInChat = chatCommand({
  name: "board",
  usage: "[on|off]",
  section: "away",
  summary: "See what waits, works and has finished",
  details: "A chat with topics keeps this as a pinned message. /board off removes that.",
  run: Effect.fnUntraced(function* ({ route: here, args }) {
    const [routes, board] = yield* Effect.all([Routes, Board])
    const whole = routes.find({ ...here, thread: NO_THREAD })
    const home = whole && board.canHave(whole) ? whole : undefined
    if (args === "") {
      if (home) yield* board.refresh(home)
      const content = boardContent(entriesFor(routes, here, yield* readActivities))
      return home && !board.isOn(home) ? { ...content, buttons: [[TURN_ON]] } : content
    }
    const isOn = parseSwitch(args)
    if (isOn === undefined) return yield* refuse("Send /board, /board on or /board off.")
    if (!home)
      return yield* refuse("This chat has no pinned messages. Send /board whenever you want to see it.")
    yield* routes.setSetting(home.id, BOARD_CHOICE, isOn ? "on" : "off")
    yield* board.refresh(home)
    return isOn
      ? say("The board is on. It is pinned outside the topics, once there is something to show.")
      : { ...say("The board is off."), buttons: [[TURN_ON]] }
  }),
})
