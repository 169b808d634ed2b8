import { type At, groupBy, type History, type Post, type Rule } from "./History.ts"

/** A request, and all that happened to it. */
interface Case {
  readonly asking: At<"asking">
  readonly copies: ReadonlyArray<Post>
  /** Operators' taps on any copy, in Telegram's order. */
  readonly taps: ReadonlyArray<At<"tapped">>
  readonly verdict: At<"verdict"> | undefined
}

/** A hand-over's card names the thief by its folder. A progress message names a request too, and is no card. */
const requestOf = ({ first: { text, buttons } }: Post): string | undefined =>
  !buttons && text.startsWith("⏳")
    ? undefined
    : (/request-\w+-\d+/.exec(text)?.[0] ?? /^To: .*\n.*\/(\w+)$/m.exec(text)?.[1]?.replace(/^/, "steal-"))

/** The card that moves a topic names only the thief's machine. One steal goes on at a time. */
const moveOf = (history: History, { first: { text, at } }: Post): string | undefined =>
  /Move \w+ to /.test(text)
    ? history.all("asking").findLast((it) => it.at < at && it.request.startsWith("steal-"))?.request
    : undefined

const casesOf = (history: History): ReadonlyArray<Case> => {
  const cards = groupBy(history.posts, (post) => requestOf(post) ?? moveOf(history, post))
  const operators = history.all("tapped").filter(({ member }) => !member)
  for (const { message, choice } of history.all("too soon")) {
    const index = operators.findIndex((tap) => tap.message === message && tap.choice === choice)
    if (index >= 0) operators.splice(index, 1)
  }
  return history.all("asking").map((asking) => {
    const copies = cards.get(asking.request) ?? []
    const verdict = history.all("verdict").find(({ request }) => request === asking.request)
    return {
      asking,
      copies,
      verdict,
      taps: operators.filter(({ message }) => copies.some(({ first }) => first.message === message)),
    }
  })
}

/** What a card says became of it. Undefined while it is open, or its answer waits for the session. */
const outcomeOf = (text: string): string | undefined => {
  if (text.includes("✅ Allowed by")) return "Allow"
  if (text.includes("❌ Denied by")) return "Deny"
  if (text.includes("✅ Answered by")) return /→ (\w+)/.exec(text)?.[1]
  if (text.includes("the session stopped waiting")) return "closed"
  return text.includes("at the desk") ? "desk" : undefined
}

const isChoice = (choice: string | undefined): boolean =>
  !!choice && !["desk", "unknown", "closed"].includes(choice)

/** No tool runs and no live session loses its route without an operator's Allow, and the first tap wins. */
export const allowedOnce: Rule = function* (history) {
  const runs = groupBy(history.all("ran"), ({ request }) => request)
  const cases = casesOf(history)
  const allowedBefore = (request: string, at: number): boolean =>
    cases.some(
      (it) => it.asking.request === request && it.taps.some((tap) => tap.choice === "Allow" && tap.at < at),
    )
  for (const [request, ran] of runs) {
    if (ran.length > 1) yield `${request} ran ${ran.length} times`
    if (ran.some(({ at }) => !allowedBefore(request, at))) yield `${request} ran with no operator's Allow`
  }
  for (const { asking, taps, verdict } of cases) {
    if (!verdict || !isChoice(verdict.choice)) continue
    const before = taps.filter(({ at }) => at < verdict.at).map(({ choice }) => choice)
    if (before[0] !== verdict.choice)
      yield `${asking.request} got ${verdict.choice}, but the first operator's tap was ${before[0] ?? "never made"}`
  }
  for (const holders of groupBy(history.all("attached"), ({ route }) => route).values())
    for (const [index, { session, route, at }] of holders.entries()) {
      const last = holders[index - 1]
      if (last && history.killedAt(last.session, last.at) > at && !allowedBefore(`steal-${session}`, at))
        yield `${session} took ${route} from ${last.session} with no operator's Allow`
    }
}

const isTrue = (
  history: History,
  { asking, taps, verdict }: Case,
  card: At<"shown">,
  outcome: string,
): boolean => {
  const tapped = taps[0]?.choice === outcome
  if (isChoice(verdict?.choice)) return outcome === verdict?.choice
  if (verdict?.choice === "unknown") return outcome === "closed" || tapped
  if (verdict?.choice === "desk") return !isChoice(outcome)
  if (history.livedOn(asking.session, asking.at, card.at)) return false
  // No host acknowledges a verdict, so one that is killed may die with it unread.
  if (isChoice(outcome)) return tapped && history.killedAt(asking.session, asking.at) < Infinity
  const killed = history.killedAt(asking.session, asking.at) < card.at
  return outcome === "closed" && (killed || history.displacedAt(asking.session, asking.at) < Infinity)
}

/** Requests that are still waiting, and cards that are still open. */
export const cardsEnd: Rule = function* (history) {
  const calm = history.all("calm")[0]?.at ?? Infinity
  for (const { asking, copies, verdict } of casesOf(history)) {
    const { request, session, at } = asking
    if (!verdict && !history.ended(session, at)) yield `${request} still waits for a verdict`
    for (const { versions, last } of copies) {
      // c3 never learned the id of a copy whose send went unanswered, so only a tap on it lets c3 close it.
      const unanswered = history.cuts(request.replace("steal-", "")) > 0 || copies.at(-1)?.last !== last
      const due = unanswered ? (calm < Infinity ? last : undefined) : versions.findLast((it) => it.at < calm)
      if (due && (due.buttons || !(outcomeOf(due.text) ?? due.text.includes("posted twice"))))
        yield `The card of ${request}, message ${last.message}, never closed`
    }
  }
}

/** A card is in its session's topic, and what it says in the end is what the host saw. */
export const cardsTrue: Rule = function* (history) {
  for (const it of casesOf(history)) {
    const { request, session, at } = it.asking
    for (const { last } of it.copies) {
      const outcome = outcomeOf(last.text)
      if (last.route !== history.attaching(session, at)?.route)
        yield `The card of ${request} is in the wrong topic`
      if (outcome && !isTrue(history, it, last, outcome))
        yield `The card of ${request} says ${outcome}, but its host saw ${it.verdict?.choice ?? "no verdict"}`
    }
  }
}
