// Taps on cards and replies to them.
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox, POSTED_TWICE } from "../outbound/Outbox.ts"
import type { ButtonTapped } from "../ports/Channel.ts"
import { link, say } from "../ports/Content.ts"
import type { Message, Sender } from "../ports/Message.ts"
import type { Route, RouteId } from "../ports/Route.ts"
import { applyReply, applyTap, parseCardButton } from "../prompts/CardButtons.ts"
import { outcomeLine, renderCard } from "../prompts/Cards.ts"
import type { PromptRow } from "../prompts/PromptRepo.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Routes } from "../routes/Routes.ts"
import { Store } from "../store/Store.ts"
import { makeDoubleTaps } from "./DoubleTaps.ts"

const TURN_ALLOWED = "Allowed until this turn ends. Anything dangerous will still ask."
const MOVED_ON = "The card has moved on. Look at it again."

const mayAnswer = (prompt: PromptRow, sender: Sender): boolean =>
  sender.role === "operator" || prompt.options.forMembers === true

/** It all runs inside the intake's transaction, so one verdict wins. */
export const makeCardInput = Effect.gen(function* () {
  const { afterCommit } = yield* Store
  const prompts = yield* Prompts
  const outbox = yield* Outbox
  const routes = yield* Routes
  const channels = yield* Channels
  const doubleTaps = yield* makeDoubleTaps
  const reminded = new Map<RouteId, string>()

  /** Returns the toast. */
  const tap = Effect.fnUntraced(function* ({ channel, data, chat, messageId, sender }: ButtonTapped) {
    const [id = "", action = ""] = parseCardButton(data) ?? []
    const prompt = yield* prompts.find(id)
    if (prompt?.card === undefined) return "This button no longer works."
    const card = yield* outbox.sentAs(prompt.card)
    const route = card?.route ?? routes.get(prompt.route)
    if (route.channel !== channel || route.chat !== chat) return "This button works only on its own card."
    if (!mayAnswer(prompt, sender)) return "Only an operator can answer this."
    if (!card) yield* outbox.adopt(prompt.card, messageId)
    const outcome = outcomeLine(prompt)
    const progress = outcome === undefined ? applyTap(prompt, action) : undefined
    if (progress && !(yield* doubleTaps.admit(route, sender, prompt, action)))
      return "That came too soon after your last tap. Read this one, then tap again."
    if (progress) yield* prompts.advance(prompt, progress, sender)
    // A send whose outcome was unknown may have left a copy of the card. It must not keep live buttons.
    if (card && card.messageId !== messageId && (outcome ?? (progress && "verdict" in progress)))
      yield* outbox.overwrite(
        route.id,
        messageId,
        // The copy is not edited again, so it may show only an end that is final.
        prompt.state === "closed" ? renderCard(prompt) : POSTED_TWICE,
      )
    if (progress && action === "turn") return TURN_ALLOWED
    return outcome ?? (progress ? "" : MOVED_ON)
  })

  /** True when the message answered a card, and so must not also reach the session. */
  const reply = Effect.fnUntraced(function* (route: Route, message: Message) {
    if (message.replyTo?.id === undefined) return false
    const card = yield* outbox.findSent(route.channel, route.chat, message.replyTo.id)
    const prompt = card && (yield* prompts.findByCard(card.id))
    if (prompt?.state !== "open" || !mayAnswer(prompt, message.sender)) return false
    yield* prompts.advance(prompt, applyReply(prompt, message.text), message.sender)
    // The host takes no feedback on a call that it has denied itself, so the reply goes on as a message.
    if (prompt.request.kind === "denial") return false
    yield* afterCommit(channels.of(route).mark(route, [message.id], "taken"))
    return true
  })

  /** A session takes in nothing while it waits on a card, which would look like silence. Said once per card. */
  const remind = Effect.fnUntraced(function* (newestIn: (route: RouteId) => Message | undefined) {
    for (const prompt of yield* prompts.waiting) {
      const message = newestIn(prompt.route)
      if (!message || message.event || prompt.card === undefined || reminded.get(prompt.route) === prompt.id)
        continue
      const card = yield* outbox.sentAs(prompt.card)
      if (!card) continue
      reminded.set(prompt.route, prompt.id)
      const content = say(
        "⏸ The session may not read this until its ",
        link("open card", channels.of(card.route).link(card.route, card.messageId)),
        " is answered. Tap a button there, or reply to the card.",
      )
      yield* outbox.post(prompt.route, content, { priority: "notice", replyTo: message.id })
    }
  })

  return { tap, reply, remind }
})

/**
 * Answers a card from outside its chat, as the web overview does, with a button's data or with typed words. The
 * sender must be an operator. It refuses with what became of a card that no longer takes this answer.
 */
export const answerCard = Effect.fnUntraced(
  function* (id: string, answer: { readonly data: string } | { readonly text: string }, sender: Sender) {
    const prompts = yield* Prompts
    const prompt = yield* prompts.find(id)
    if (!prompt) return yield* refuse("This card is gone.")
    const outcome = outcomeLine(prompt)
    if (outcome) return yield* refuse(outcome)
    const [ownId, action = ""] = ("data" in answer && parseCardButton(answer.data)) || []
    const progress =
      "data" in answer ? ownId === id && applyTap(prompt, action) : applyReply(prompt, answer.text)
    yield* progress ? prompts.advance(prompt, progress, sender) : refuse(MOVED_ON)
  },
  (answering) => Effect.flatMap(Store, ({ transaction }) => transaction(answering)),
)
