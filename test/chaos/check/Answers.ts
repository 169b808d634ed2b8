import { type At, groupBy, type History, type Post, type Rule } from "./History.ts"

const copiesByAnswer = (history: History): Map<string | undefined, Array<Post>> =>
  groupBy(history.posts, ({ first }) => /answer-\w+-\d+/.exec(first.text)?.[0])

const routeOf = (history: History, { session, at }: At<"answering">): string | undefined =>
  history.attaching(session, at)?.route

/** When the turn took in its messages, or for a reply, when it was sent. */
const turnStart = (history: History, { session, ends, at }: At<"answering">): number =>
  history.all("got").findLast((it) => it.session === session && it.at < at && ends?.includes(it.note))?.at ??
  at

/** A turn whose session ended owes no answer, if the topic is told so or its messages are delivered again. */
const cutOff = (history: History, it: At<"answering">): boolean => {
  const seen = history.all("got").filter(({ note }) => it.ends?.includes(note))
  const began = turnStart(history, it)
  const told = history.postsIn(routeOf(history, it), /ended before it answered/)
  return (
    history.ended(it.session, began) &&
    !history.livedOn(it.session, began, it.at) &&
    (told.some(({ first }) => first.at > began) ||
      [...groupBy(seen, ({ note }) => note).values()].every(({ length }) => length > 1))
  )
}

/** c3 refuses a reply that it cannot store. */
const metFullDisk = (history: History, { answer, at }: At<"answering">): boolean => {
  const end = history.all("replied").find((it) => it.answer === answer)?.at ?? at
  const changes = history.all("disk").filter((it) => it.at < end)
  return changes.some(({ full }, index) => full && (changes[index + 1]?.at ?? Infinity) > at)
}

/** Every reply that c3 accepted and every turn's final text is posted, in its own topic. */
export const answersPosted: Rule = function* (history) {
  const copies = copiesByAnswer(history)
  const outcomes = new Map(history.all("replied").map(({ answer, outcome }) => [answer, outcome]))
  for (const it of history.all("answering")) {
    const posts = copies.get(it.answer) ?? []
    const outcome = outcomes.get(it.answer)
    if (posts.some(({ first }) => first.route !== routeOf(history, it)))
      yield `${it.answer} is in the wrong topic`
    if (outcome === "refused" || outcome === "unserved") {
      if (posts.length > 0) yield `${it.answer} was refused, and yet posted`
      else if (
        outcome === "refused" &&
        !metFullDisk(history, it) &&
        (!history.ended(it.session, it.at) || history.livedOn(it.session, it.at))
      )
        yield `${it.answer} was refused, though its session is attached`
    } else if (posts.length > 0) continue
    else if (it.ends ? !cutOff(history, it) : outcome === "accepted") yield `${it.answer} was never posted`
    else if (!it.ends && !outcome && !history.ended(it.session, it.at)) yield `${it.answer} got no result`
  }
}

/** An answer is posted unmarked once at most, and as a repeat only after a crash or a lost connection. */
export const answersOnce: Rule = function* (history) {
  const copies = copiesByAnswer(history)
  for (const { answer, at } of history.all("answering")) {
    const posts = copies.get(answer) ?? []
    const [first, again] = posts.filter(({ marked }) => !marked)
    if (first && again) yield `${answer} was posted twice, unmarked`
    const repeat = posts.find(({ marked }) => marked)
    if (repeat && history.cuts(answer) === 0 && !history.brokerDied(at, repeat.first.at))
      yield `${answer} was posted as a repeat, with no fault to explain it`
  }
}

/** A session's answers first appear in the order in which it gave them. */
export const answersInOrder: Rule = function* (history) {
  const copies = copiesByAnswer(history)
  for (const answers of groupBy(history.all("answering"), ({ session }) => session).values()) {
    const posted = answers.flatMap(
      ({ answer }) =>
        copies
          .get(answer)
          ?.slice(0, 1)
          .map(({ first }) => ({ answer, first })) ?? [],
    )
    for (const [index, { answer, first }] of posted.entries()) {
      const earlier = posted[index - 1]
      // One that is lost this often lets others pass, as the fault may be its own.
      if (earlier && earlier.first.at > first.at && history.cuts(earlier.answer) < 4)
        yield `${answer} overtook ${earlier.answer}`
    }
  }
}

/** Nothing that was typed or answered at the desk reaches Telegram. */
export function* deskPrivate(history: History): Iterable<string> {
  for (const { text } of history.all("disclosed"))
    yield `${text}, of a turn at the desk, was sent to Telegram`
}
