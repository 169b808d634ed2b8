import type { Shown } from "@c3/fake-telegram/Chat"
import type { Conversation } from "@c3/fake-telegram/Conversation"
import { COMMAND } from "./ScriptedAgent.ts"

export const OPENING = "Are the tests passing?"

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

export const FREE_PLAY = "That is the whole loop. Write again, or try /status, /queue, /stop and /help."
export const CLOSING = "To do this from your own phone, with your own agents, run: c3 setup"
