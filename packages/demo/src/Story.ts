// The demo's three steps, and the moves that a person or the autoplay makes on the phone.
import type { Shown } from "@c3/fake-telegram/Chat"
import type { Conversation } from "@c3/fake-telegram/Conversation"
import type { StandIn } from "@c3/fake-telegram/StandIn"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { COMMAND } from "./ScriptedAgent.ts"

const OPENING = "Are the tests passing?"

export interface Step {
  /** What c3 must be seen to do, for the error when it does not. */
  readonly goal: string
  /** Shown when the demo plays itself. */
  readonly narration: string
  /** Shown to a person who plays the phone. An empty line makes the step's own move. */
  readonly hint: string
  readonly move: "say" | "start the agent" | "allow"
  /** Judged only by what the phone shows. */
  readonly done: (topic: Conversation) => boolean
}

const isCard = (message: Shown): boolean => message.text.startsWith("🔐") && message.text.includes(COMMAND)
const marked = (topic: Conversation, reaction: string): boolean =>
  topic.messages.some((message) => message.reaction === reaction)

export const STORY: ReadonlyArray<Step> = [
  {
    goal: "hold a message",
    narration: "No agent is running. You write anyway, and c3 keeps the message on disk.",
    hint: `No agent is running, but write anyway. Type a message, or press Enter to send "${OPENING}"`,
    move: "say",
    done: (topic) => topic.botMessages.some(({ text, replyTo }) => replyTo && text.includes("Held")),
  },
  {
    goal: "deliver it and post a permission card",
    narration: "An agent starts and attaches. It takes the message in, and asks before it runs a command.",
    hint: "c3 keeps your message on disk until an agent takes it in. Press Enter to start one.",
    move: "start the agent",
    done: (topic) => topic.botMessages.some(isCard) && (marked(topic, "👀") || marked(topic, "👍")),
  },
  {
    goal: "close the card and post the answer",
    narration: "You tap Allow. The card records the verdict, and the agent answers.",
    hint: "👀 means that the agent has your message. Type a button's number, or press Enter to allow.",
    move: "allow",
    done: (topic) =>
      marked(topic, "👍") &&
      topic.botMessages.some((message) => isCard(message) && /(?:allowed|denied) by/i.test(message.text)) &&
      topic.botMessages.some((message) => !isCard(message) && message.text.includes(COMMAND)),
  },
]

export const FREE_PLAY = "That is the whole loop. Write again, or try /status, /last, /stop and /help."

/** A running broker, seen from the phone. */
export interface DemoChat {
  readonly telegram: StandIn
  readonly topic: Conversation
  /** Does nothing the second time. */
  readonly startAgent: Effect.Effect<void, Refusal>
}

export const TITLE = "c3 demo"
export const SUBTITLE =
  "The real broker, a stand-in for Telegram and a scripted agent. Nothing leaves this machine."

/** The labels of the newest card that is still open. */
export const openButtons = ({ botMessages }: Conversation): ReadonlyArray<string> =>
  botMessages.findLast(({ buttons }) => buttons.length > 0)?.buttons ?? []

export const makeMove = ({ topic, startAgent }: DemoChat, move: Step["move"]): Effect.Effect<void, Refusal> =>
  move === "start the agent"
    ? startAgent
    : Effect.sync(() => {
        // With no card open, as after /stop, a new message brings one.
        if (move === "allow" && openButtons(topic).length > 0) topic.tap("Allow")
        else topic.say(OPENING)
      })
