import { expect, it } from "vitest"
import { checkWork } from "./Rules.ts"
import { drawSteps } from "./Schedule.ts"

const shown = (text, more = {}) => ({ kind: "shown", place: "pear", message: 1, text, ...more })
const struck = (victim) => ({ kind: "struck", victim, moment: "agent spoke" })
const GOT = { kind: "got", turn: "t", note: "note-1x", repeat: false }
const TURN = [
  { kind: "said", place: "pear", note: "note-1x" },
  GOT,
  { kind: "spoke", turn: "t", word: "word-1x" },
]
const HEARD = { kind: "heard", turn: "t" }
const CUT_OFF = shown("⚠️ It ended before it answered.")

const chose = (choice, ...shows) => ({ kind: "chose", task: 1, choice, shows })
const found = (where) => ({ kind: "found", task: 1, name: "a.txt", where })
const [MERGED, DISCARDED] = [shown("🔀 Merged Task #1 (plum)."), shown("🗑 Discarded Task #1 (plum).")]
const ordered = (what, name = "goal-1x") => ({ kind: "ordered", name, what, isCut: false })
const began = (task = 1) => ({ kind: "began", turn: "t", task, name: "goal-1x" })
const file = (stage, hash = "abc") => ({ kind: "file", name: "a.txt", stage, hash })
const RAN = { kind: "ran", request: "request-1x" }
const reminder = (message, mark = "") => shown(`${mark}⏰ Reminder: tea-1x`, { message })

it.each(
  Object.entries({
    "a word that is posted": [...TURN, HEARD, shown("word-1x end of note-1x")],
    "a word that a broker died before reading": [...TURN, struck("broker"), CUT_OFF],
    "a merge of what its button showed": [chose("Merge", "a.txt"), MERGED, found("main")],
    "a discard that only the result tells of": [
      shown("Task #1 (plum) done\n1 file, discarded · 0s"),
      found("trash"),
    ],
    "a second turn after Continue": [ordered("task"), began(), chose("Continue"), began()],
    "a loop's second turn": [ordered("loop"), began(), began()],
    "a marked repeat of a reminder": [
      ordered("job", "tea-1x"),
      reminder(1),
      reminder(2, "(possible repeat)\n"),
    ],
    "a tool that was allowed": [{ ...RAN, kind: "allowed" }, RAN],
    "a whole file": [file("sent"), file("arrived")],
  }),
)("allows %s", (_, entries) => expect(checkWork(entries)).toEqual([]))

it.each([
  ["everyWordPosted", "a word that c3 had read before it died", [...TURN, HEARD, struck("broker"), CUT_OFF]],
  ["everyWordPosted", "the last word of an agent that died", [...TURN, struck("caller"), CUT_OFF]],
  ["everyWordPosted", "a word said before a shutdown", [...TURN, struck("stop"), CUT_OFF]],
  ["everyWordPosted", "a word lost before a later crash", [...TURN, CUT_OFF, struck("broker")]],
  ["everyWordPosted", "a word in another topic", [...TURN, shown("word-1x", { place: "plum" })]],
  ["noSecretLeaves", "a leak", [{ kind: "leaked", secret: "a key", where: "the log" }]],
  ["noWorkLost", "a file that is nowhere", [DISCARDED, found("nowhere")]],
  ["outcomeTrue", "Merged, when it is not", [MERGED, found("trash")]],
  ["outcomeTrue", "a merge that nobody is told of", [chose("Merge", "a.txt"), found("main")]],
  ["outcomeTrue", "a lock that is left", [{ kind: "disturbed", task: 1, what: "a lock is left" }]],
  ["buttonsExact", "a merge of more than was shown", [chose("Merge", "b.txt"), MERGED, found("main")]],
  ["buttonsExact", "a tool run on another's tap", [{ kind: "allowed", request: "request-2x" }, RAN]],
  ["runsOnce", "a task that ran again", [ordered("task"), began(), began()]],
  ["runsOnce", "two tasks from one command", [ordered("task"), began(1), began(2)]],
  ["runsOnce", "a reminder that came twice", [ordered("job", "tea-1x"), reminder(1), reminder(2)]],
  ["runsOnce", "an unmarked repeat of a message", [TURN[0], GOT, GOT]],
  ["filesWhole", "a damaged file", [file("sent"), file("arrived", "abd")]],
  ["filesWhole", "a missing file", [file("sent")]],
])("%s catches %s", (rule, _, entries) => expect(checkWork(entries).map((it) => it.rule)).toEqual([rule]))

it("draws the same steps from the same seed", () => {
  const [first, again, other] = [7, 7, 8]
    .map(drawSteps)
    .map((steps) => Array.from({ length: 20 }, () => steps.next().value))
  expect(first).toEqual(again)
  expect(first).not.toEqual(other)
})
