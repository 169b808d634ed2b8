import type { Entry } from "../Journal.ts"
import { answersInOrder, answersOnce, answersPosted, deskPrivate } from "./Answers.ts"
import { allowedOnce, cardsEnd, cardsTrue } from "./Cards.ts"
import { History } from "./History.ts"
import { inOrder, nothingLost, repeatsMarked, rightSession } from "./Messages.ts"

const RULES = {
  nothingLost,
  inOrder,
  repeatsMarked,
  rightSession,
  answersPosted,
  answersOnce,
  answersInOrder,
  deskPrivate,
  allowedOnce,
  cardsEnd,
  cardsTrue,
}

export interface Violation {
  readonly rule: string
  readonly detail: string
}

export const check = (entries: ReadonlyArray<Entry>): Array<Violation> => {
  const history = new History(entries)
  return Object.entries(RULES).flatMap(([rule, breaches]) =>
    Array.from(breaches(history), (detail) => ({ rule, detail })),
  )
}

/** Whether each of these notes has been taken in and answered, and nothing is left to wait for. */
export const isAtRest = (entries: ReadonlyArray<Entry>, notes: ReadonlyArray<string>): boolean => {
  const history = new History(entries)
  const answered = (note: string): boolean => {
    const got = history.all("got").findLast((it) => it.note === note)
    return !!got && history.all("answering").some(({ session, at }) => session === got.session && at > got.at)
  }
  // Whether an answer was given up shows only in the export, which comes later.
  const uncut = (detail: string): boolean => history.cuts(detail.split(" ")[0] ?? "") === 0
  return (
    notes.every(answered) && ![...answersPosted(history)].some(uncut) && [...cardsEnd(history)].length === 0
  )
}
