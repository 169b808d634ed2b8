import { groupBy, type History, mentions, type Rule } from "./History.ts"

const sightings = (history: History) => groupBy(history.all("got"), ({ note }) => note)

/** Every message is delivered, still queued under a Held notice, or announced as set aside. */
export const nothingLost: Rule = function* (history) {
  const got = sightings(history)
  for (const { note, route } of history.all("said")) {
    if (got.has(note)) continue
    const kept = history.all("kept").find((it) => it.route === route && mentions(it.text, note))
    if (!kept) yield `${note} in ${route} is lost`
    else if (kept.state !== "queued") continue
    else if (history.all("attached").some((it) => it.route === route && !history.ended(it.session, it.at)))
      yield `${note} is stuck in ${route}, which has a session`
    else if (history.postsIn(route, /Held/).length === 0)
      yield `${note} waits in ${route} with no Held notice`
  }
  const aside = history.all("kept").filter(({ state }) => state === "aside")
  for (const [route, { length }] of groupBy(aside, (it) => it.route)) {
    const announced = history
      .postsIn(route, /set aside/)
      .reduce((sum, { last }) => sum + Number(/\d+/.exec(last.text)?.[0]), 0)
    if (announced < length) yield `${route} has ${length} set aside, and was told of ${announced}`
  }
}

/** Each route's messages are first seen in the order in which they were sent. */
export const inOrder: Rule = function* (history) {
  const got = sightings(history)
  for (const said of groupBy(history.all("said"), ({ route }) => route).values()) {
    const firsts = said.flatMap(({ note }) => got.get(note)?.[0] ?? [])
    for (const [index, { note, at }] of firsts.entries()) {
      const earlier = firsts[index - 1]
      if (earlier && earlier.at > at) yield `${note} overtook ${earlier.note}`
    }
  }
}

/** A message comes unmarked once at most, and comes marked only after a kill or a steal. */
export const repeatsMarked: Rule = function* (history) {
  const got = sightings(history)
  for (const said of history.all("said")) {
    const seen = got.get(said.note) ?? []
    for (const again of seen.filter(({ repeat }) => !repeat).slice(1))
      yield `${said.note} reached ${again.session} again, unmarked`
    for (const { session, at } of seen.filter(({ repeat }) => repeat)) {
      // A host can be pushed to, and killed, before it has noted that it is attached.
      const changedHands =
        (history.attaching(session, at)?.at ?? 0) > said.at ||
        history
          .all("attached")
          .some((it) => it.route === said.route && it.at > said.at && history.attaching(it.session, at))
      if (!changedHands && !history.brokerDied(said.at, at) && !history.brokerDied(said.at, at, "member"))
        yield `${said.note} reached ${session} as a repeat, with no fault to explain it`
    }
  }
}

/** A message reaches only its route's holder, and a member's only one that checks its tools. */
export const rightSession: Rule = function* (history) {
  const said = new Map(history.all("said").map((it) => [it.note, it]))
  for (const { note, session, at } of history.all("got")) {
    const origin = said.get(note)
    const own = history.attaching(session, at)
    const steal = history.all("verdict").find(({ request }) => request === `steal-${session}`)
    if (!origin || origin.route !== own?.route) yield `${note} reached ${session}, which is on another route`
    else if (history.displacedAt(session, at) < origin.at)
      yield `${note} reached ${session} after it lost the route`
    else if (steal && !history.all("attached").some((it) => it.session === session))
      yield `${note} reached ${session}, whose steal failed`
    else if (origin.member && !own.checksTools)
      yield `${note}, a member's, reached ${session}, which checks nothing`
  }
}
