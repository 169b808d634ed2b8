import type { Entry } from "../Journal.ts"

/** An entry and its place in the journal. */
export type At<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }> & { readonly at: number }

/** A message of the bot's through all its edits. */
export interface Post {
  readonly first: At<"shown">
  readonly last: At<"shown">
  readonly versions: ReadonlyArray<At<"shown">>
  readonly marked: boolean
}

export const groupBy = <A, Key>(items: ReadonlyArray<A>, keyOf: (item: A) => Key): Map<Key, Array<A>> => {
  const groups = new Map<Key, Array<A>>()
  for (const item of items) {
    const key = keyOf(item)
    groups
      .set(key, groups.get(key) ?? [])
      .get(key)
      ?.push(item)
  }
  return groups
}

/** A journal, and the questions that several rules ask of it. */
export class History {
  readonly posts: ReadonlyArray<Post>
  readonly #byKind: Map<string, Array<Entry>>

  constructor(entries: ReadonlyArray<Entry>) {
    this.#byKind = groupBy(
      entries.map((entry, at) => ({ ...entry, at })),
      ({ kind }) => kind,
    )
    this.posts = [...groupBy(this.all("shown"), ({ message }) => message).values()].map((versions) => {
      const [first, last] = [versions[0], versions.at(-1)] as [At<"shown">, At<"shown">]
      return { first, last, versions, marked: first.text.startsWith("(possible repeat)") }
    })
  }

  all<Kind extends Entry["kind"]>(kind: Kind): ReadonlyArray<At<Kind>> {
    return (this.#byKind.get(kind) ?? []) as Array<At<Kind>>
  }

  /** How the session stood at this point. A host attaches afresh for each new adapter. */
  attaching(session: string, at: number): At<"attaching"> | undefined {
    return this.all("attaching").findLast((it) => it.session === session && it.at < at)
  }

  /** When the host or the adapter that it had at this point was killed. */
  killedAt(session: string, at: number): number {
    const since = this.attaching(session, at)?.at ?? 0
    return this.all("killed").find((it) => it.session === session && it.at > since)?.at ?? Infinity
  }

  /** When another session learned that it had this one's route. */
  displacedAt(session: string, at: number): number {
    const own = this.attaching(session, at)
    const taken = this.all("attached").find(
      (it) => own && it.session !== session && it.route === own.route && it.at > own.at,
    )
    return taken?.at ?? Infinity
  }

  /** Whether the session, as it stood at this point, was ever killed or displaced. */
  ended(session: string, at: number): boolean {
    return Math.min(this.killedAt(session, at), this.displacedAt(session, at)) < Infinity
  }

  /** Whether it went on to get a message that was sent after `after`, so that its later end excuses nothing. */
  livedOn(session: string, at: number, after = at): boolean {
    const own = this.attaching(session, at)
    const later = new Set(this.all("said").flatMap((it) => (it.at > after ? it.note : [])))
    return this.all("got").some(
      (it) => it.session === session && later.has(it.note) && this.attaching(session, it.at) === own,
    )
  }

  brokerDied(from: number, to: number, which: "broker" | "member" = "broker"): boolean {
    return this.all("killed").some(({ victim, at }) => victim === which && at > from && at < to)
  }

  cuts(name: string): number {
    return this.all("cut").filter(({ text }) => mentions(text, name)).length
  }

  postsIn(route: string | undefined, pattern: RegExp): ReadonlyArray<Post> {
    return this.posts.filter(({ last }) => last.route === route && pattern.test(last.text))
  }
}

export const mentions = (text: string, name: string): boolean => new RegExp(`${name}\\b`).test(text)

/** Gives a sentence for each breach. */
export type Rule = (history: History) => Iterable<string>
