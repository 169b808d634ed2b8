// The guarantees about agents and tasks that c3 runs, as pure functions of the journal.
import type { Violation } from "../check/Check.ts"
import { all, type Entry, type Of } from "./Journal.ts"

type Entries = ReadonlyArray<Entry>
type Rule = (entries: Entries) => Iterable<string>

/** What c3 says of a turn that did not reach its end. */
const CUT_OFF = /ended before it answered|restarted(?! while running)|stopped|cut short|failed/i
const REPEAT = /repeat/i

const shownWith = (entries: Entries, text: string): Array<Of<"shown">> =>
  all(entries, "shown").filter((it) => it.text.includes(text))

const placeOf = (entries: Entries, note: string): string | undefined =>
  all(entries, "said").find((it) => it.note === note)?.place

/** The message that ends the turn of this note: its answer, or the news that it was cut short. */
export const endOf = (entries: Entries, note: string): Of<"shown"> | undefined => {
  const [got, place] = [all(entries, "got").findLast((it) => it.note === note), placeOf(entries, note)]
  return all(entries, "shown").find(
    ({ at, text, ...it }) =>
      got && at > got.at && it.place === place && (text.includes(`end of ${note}`) || CUT_OFF.test(text)),
  )
}

/** A broker that is killed loses the passage that was still coming. One that is stopped loses only what is said later. */
function* everyWordPosted(entries: Entries): Iterable<string> {
  const deaths = all(entries, "struck").filter(({ victim }) => !["pause", "caller", "disk"].includes(victim))
  for (const { turn, word, at } of all(entries, "spoke")) {
    const got = all(entries, "got").find((it) => it.turn === turn)
    if (!got) continue
    const shown = shownWith(entries, word)
    const elsewhere = shown.find(({ place }) => place !== placeOf(entries, got.note))
    if (elsewhere) yield `${word} was posted in ${elsewhere.place}`
    const wasHeard = all(entries, "heard").some((it) => it.turn === turn && it.at > at)
    const endsAt = endOf(entries, got.note)?.at ?? Infinity
    // An agent's report can reach the journal just after the kill that it came before.
    const saidAt = all(entries, "said").find(({ note }) => note === got.note)?.at ?? got.at
    const isRepeated = all(entries, "got").some((it) => it.note === got.note && it.at > at)
    const isExcused =
      !wasHeard &&
      deaths.some(
        (it) =>
          it.at > saidAt && it.at < (it.victim === "stop" && !isRepeated ? Math.min(at, endsAt) : endsAt),
      )
    if (shown.length === 0 && !isExcused) yield `${word}, said in answer to ${got.note}, was never posted`
  }
}

function* noSecretLeaves(entries: Entries): Iterable<string> {
  for (const { secret, where } of all(entries, "leaked")) yield `${secret} left in ${where}`
}

function* noWorkLost(entries: Entries): Iterable<string> {
  for (const { task, name, where } of all(entries, "found"))
    if (where === "nowhere") yield `${name} of #${task} is not in main, its worktree or the trash`
}

/** The chat says Merged or Discarded, that is so, and nothing else of the person's has changed. */
function* outcomeTrue(entries: Entries): Iterable<string> {
  for (const { task, what } of all(entries, "disturbed")) yield `after #${task}, ${what}`
  const committed = all(entries, "found").filter(({ name }) => name.endsWith(".txt"))
  for (const { task, name, where } of committed) {
    // If a restart takes the answer, the task's result still changes to say it.
    const says = (verb: string): boolean => {
      const said = new RegExp(`${verb} \\w+ #${task} |#${task} [^]*, ${verb.toLowerCase()} ·`)
      return all(entries, "shown").some(({ text, answers }) => !answers && said.test(text))
    }
    if (says("Merged") !== (where === "main") || says("Discarded") === (where === "main"))
      yield `${name} is in ${where}, and the chat calls #${task} ${["Merged", "Discarded"].filter(says).join(" and ") || "neither merged nor discarded"}`
  }
}

function* buttonsExact(entries: Entries): Iterable<string> {
  for (const { task, name, where } of all(entries, "found")) {
    const merges = all(entries, "chose").filter((it) => it.task === task && it.choice === "Merge")
    if (where === "main" && !merges.some(({ shows }) => shows.includes(name)))
      yield `${name} was merged by no button that showed it`
  }
  for (const { request, at } of all(entries, "ran"))
    if (!all(entries, "allowed").some((it) => it.request === request && it.at < at))
      yield `${request} ran with no tap on its Allow`
}

/** A restart starts no task, turn or job a second time, unless it marks the repeat or the person asks. */
function* runsOnce(entries: Entries): Iterable<string> {
  for (const { name, what } of all(entries, "ordered")) {
    const tasks = new Set(all(entries, "began").flatMap((it) => (it.name === name ? it.task : [])))
    if (tasks.size > 1) yield `${name} became ${tasks.size} tasks`
    for (const task of what === "task" ? tasks : []) {
      const turns = all(entries, "began").filter((it) => it.task === task).length
      const asked =
        1 + all(entries, "chose").filter((it) => it.task === task && it.choice === "Continue").length
      if (turns > asked) yield `#${task} took ${turns} turns, of which the person asked for ${asked}`
    }
    const reminders = shownWith(entries, `Reminder: ${name}`).filter(({ text }) => !REPEAT.test(text))
    if (new Set(reminders.map((it) => it.message)).size > 1) yield `the reminder ${name} came twice`
  }
  for (const { note } of all(entries, "said"))
    if (all(entries, "got").filter((it) => it.note === note && !it.repeat).length > 1)
      yield `${note} reached the agent twice, unmarked`
}

function* filesWhole(entries: Entries): Iterable<string> {
  const files = all(entries, "file")
  for (const { name, hash } of files.filter(({ stage }) => stage === "sent")) {
    const arrived = files.filter((it) => it.stage === "arrived" && it.name === name)
    if (arrived.some((it) => it.hash !== hash)) yield `${name} arrived damaged`
    if (arrived.length === 0) yield `${name} never arrived`
  }
}

const RULES: Record<string, Rule> = {
  everyWordPosted,
  noSecretLeaves,
  noWorkLost,
  outcomeTrue,
  buttonsExact,
  runsOnce,
  filesWhole,
}

export const checkWork = (entries: Entries): Array<Violation> =>
  Object.entries(RULES).flatMap(([rule, breaches]) =>
    Array.from(breaches(entries), (detail) => ({ rule, detail })),
  )
