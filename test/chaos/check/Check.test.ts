import { describe, expect, it } from "vitest"
import { drawSchedule } from "../Schedule.ts"
import { check } from "./Check.ts"

const attaching = (session, route = "api", checksTools = true) => ({
  kind: "attaching",
  session,
  route,
  checksTools,
})
const attached = (session, route = "api") => ({ kind: "attached", session, route })
const said = (n, route = "api", member = false) => ({ kind: "said", route, note: `note-${n}`, member })
const got = (n, session = "a", repeat = false) => ({ kind: "got", session, note: `note-${n}`, repeat })
const shown = (message, text, more = {}) => ({ kind: "shown", route: "api", message, text, ...more })
const kept = (text, state, route = "api") => ({ kind: "kept", route, text, state })
const killed = (victim, session) => ({ kind: "killed", victim, session, moment: "timer" })
const CRASH = killed("broker")
const [FULL, ROOM] = [true, false].map((full) => ({ kind: "disk", full }))
const CALM = { kind: "calm" }
const REPEAT = "(possible repeat)\n"

const ANSWER = "answer-a-1"
const answering = (more = {}) => ({ kind: "answering", session: "a", answer: ANSWER, ...more })
const replied = (outcome, answer = ANSWER) => ({ kind: "replied", session: "a", answer, outcome })
const REPLY = [answering(), replied("accepted")]
const TURN = [said(1), got(1), answering({ ends: ["note-1"] })]
const CUT = { kind: "cut", text: ANSWER }

const request = "request-a-1"
const ASKING = { kind: "asking", session: "a", request }
const CARD = [ASKING, shown(7, request, { buttons: true })]
const tapped = (choice, more = {}) => ({ kind: "tapped", message: 7, choice, ...more })
const verdict = (choice) => ({ kind: "verdict", session: "a", request, choice })
const RAN = { kind: "ran", session: "a", request }
const ends = (line, message = 7) => shown(message, `${request}\n\n${line}`)
const [ALLOWED, DENIED, CLOSED] = [
  "✅ Allowed by O",
  "❌ Denied by O",
  "⏹ Closed: the session stopped waiting",
]
const ALLOW = [tapped("Allow"), verdict("Allow")]
const TWINS = [...CARD, CRASH, shown(8, REPEAT + request, { buttons: true }), tapped("Allow", { message: 8 })]

const HAND_OVER = "To: quill, pid 2\n/projects/b"
const steal = (choice, line) => [
  attaching("b"),
  { kind: "asking", session: "b", request: "steal-b" },
  shown(7, HAND_OVER, { buttons: true }),
  tapped(choice),
  shown(7, `${HAND_OVER}\n\n${line}`),
  { kind: "verdict", session: "b", request: "steal-b", choice },
]
const STOLEN = [...steal("Allow", ALLOWED), attached("b")]

/** Every history starts with the session `a` on the route `api`. */
const judge = (history) =>
  check([attaching("a"), attached("a"), ...history]).map(({ rule, detail }) => `${rule}: ${detail}`)

describe("allows", () => {
  it.each(
    Object.entries({
      "messages in order": [said(1), said(2), got(1), got(2)],
      "a queue under a Held notice": [
        said(1, "web"),
        shown(1, "Held", { route: "web" }),
        kept("note-1", "queued", "web"),
      ],
      "what is announced as set aside": [
        said(1),
        shown(1, "📦 1 message set aside"),
        kept("note-1", "aside"),
      ],
      "a marked repeat after a crash": [said(1), got(1), CRASH, got(1, "a", true)],
      "a marked repeat for a thief": [said(1), got(1), ...STOLEN, got(1, "b", true)],
      "a marked repeat for a successor": [
        said(1),
        got(1),
        killed("host", "a"),
        attaching("b"),
        got(1, "b", true),
      ],
      "a posted reply": [...REPLY, shown(1, ANSWER)],
      "no post for an unknown outcome": [answering(), CRASH, replied("unknown")],
      "no post for a call that no broker saw": [CRASH, answering(), replied("unserved")],
      "a marked answer after a lost response": [...REPLY, CUT, shown(1, ANSWER), shown(2, REPEAT + ANSWER)],
      "a turn that is cut off and announced": [
        ...TURN,
        killed("host", "a"),
        shown(1, "ended before it answered"),
      ],
      "a tool after Allow, when an earlier Deny was said to be too soon": [
        ...CARD,
        tapped("Deny"),
        { kind: "too soon", message: 7, choice: "Deny" },
        ...ALLOW,
        RAN,
        ends(ALLOWED),
      ],
      "a tool after Allow, whatever is tapped later": [...CARD, ...ALLOW, tapped("Deny"), RAN, ends(ALLOWED)],
      "a card that closes with its session": [...CARD, killed("adapter", "a"), ends(CLOSED)],
      "a verdict that a killed host never read": [
        ...CARD,
        tapped("Allow"),
        killed("host", "a"),
        ends(ALLOWED),
      ],
      "a twin that closes on a tap": [
        ...TWINS,
        verdict("Allow"),
        ends(ALLOWED, 8),
        CALM,
        shown(7, "posted twice"),
      ],
    }),
  )("%s", (_, history) => expect(judge(history)).toEqual([]))
})

const LATER_DEATH = [said(2), got(2), killed("host", "a")]

const BREACHES = [
  [
    /nothingLost: note-1 in api is lost/,
    [said(1), said(10), kept("note-10", "aside"), shown(1, "1 set aside")],
  ],
  [/nothingLost: .* is lost/, [FULL, said(1), CRASH, ROOM]],
  [/nothingLost: .* stuck/, [said(1), shown(1, "Held"), kept("note-1", "queued")]],
  [/nothingLost: .* no Held notice/, [said(1, "web"), kept("note-1", "queued", "web")]],
  [/nothingLost: .* told of 0/, [said(1), kept("note-1", "aside")]],
  [/inOrder: note-2 overtook note-1/, [said(1), said(2), got(2), got(1)]],
  [/repeatsMarked: .* unmarked/, [said(1), got(1), CRASH, got(1)]],
  [/repeatsMarked: .* unmarked/, [FULL, said(1), got(1), CRASH, ROOM, got(1)]],
  [/repeatsMarked: .* unmarked/, [said(1), got(1), FULL, CRASH, ROOM, got(1)]],
  [/repeatsMarked: .* no fault/, [CRASH, said(1), got(1), got(1, "a", true)]],
  [/rightSession: .* another route/, [said(1, "web"), got(1)]],
  [/rightSession: .* after it lost/, [...STOLEN, said(1), got(1)]],
  [/rightSession: .* steal failed/, [...steal("Deny", DENIED), said(1), got(1, "b")]],
  [/rightSession: .* a member's/, [attaching("b", "web", false), said(1, "web", true), got(1, "b")]],
  [/answersPosted: .* never posted/, [...REPLY, CRASH]],
  [/answersPosted: .* never posted/, [...REPLY, CUT, kept(ANSWER, "unsent")]],
  [/answersPosted: .* never posted/, [...REPLY, CUT, shown(1, "was not posted")]],
  [/answersPosted: .* never posted/, [...REPLY, FULL, CRASH, ROOM]],
  [/answersPosted: .* never posted/, [...TURN, CRASH]],
  [/answersPosted: .* never posted/, [...TURN, killed("host", "a")]],
  [/answersPosted: .* wrong topic/, [...REPLY, shown(1, ANSWER, { route: "web" })]],
  [/answersPosted: .* yet posted/, [answering(), replied("refused"), shown(1, ANSWER)]],
  [/answersPosted: .* though its session is attached/, [answering(), replied("refused")]],
  [/answersPosted: .* no result/, [answering()]],
  [/answersOnce: .* twice, unmarked/, [...REPLY, shown(1, ANSWER), CRASH, shown(2, ANSWER)]],
  [/answersOnce: .* no fault/, [...REPLY, shown(1, REPEAT + ANSWER)]],
  [
    /answersInOrder/,
    [...REPLY, answering({ answer: "answer-a-2" }), shown(1, "answer-a-2"), shown(2, ANSWER)],
  ],
  [/allowedOnce: .* ran 2 times/, [...CARD, ...ALLOW, RAN, RAN, ends(ALLOWED)]],
  [/allowedOnce: .* no operator's Allow/, [...CARD, tapped("Deny"), verdict("Deny"), RAN, ends(DENIED)]],
  [/allowedOnce: .* no operator's Allow/, [...CARD, RAN, ...ALLOW, ends(ALLOWED)]],
  [
    /allowedOnce: .* never made/,
    [...CARD, tapped("Allow", { member: true }), verdict("Allow"), ends(ALLOWED)],
  ],
  [/allowedOnce: .* tap was Deny/, [...CARD, tapped("Deny"), ...ALLOW, ends(ALLOWED)]],
  [/allowedOnce: b took api from a/, [attaching("b"), attached("b")]],
  [/cardsEnd: .* still waits/, [ASKING, CRASH]],
  [
    /cardsEnd: .* never closed/,
    [...CARD, ...ALLOW, ends("⏳ The answer is saved and waits for the session")],
  ],
  [/cardsEnd: .* never closed/, [...CARD, ...ALLOW, CALM, ends(ALLOWED)]],
  [/cardsEnd: .* message 7, never closed/, [...TWINS, verdict("Allow"), ends(ALLOWED, 8), CALM]],
  [/cardsTrue: .* says Deny/, [...CARD, ...ALLOW, ends(DENIED)]],
  [/cardsTrue: .* says closed/, [...CARD, ...ALLOW, killed("host", "a"), ends(CLOSED)]],
  [/cardsTrue: .* says closed/, [...CARD, ends(CLOSED), killed("host", "a")]],
  [/cardsTrue: .* says Allow/, [...CARD, tapped("Deny"), killed("host", "a"), ends(ALLOWED)]],
  [/cardsTrue: .* says Allow/, [...CARD, tapped("Allow"), verdict("desk"), ends(ALLOWED)]],
  [/cardsTrue: .* says Allow/, [...CARD, tapped("Allow"), ends(ALLOWED), ...LATER_DEATH]],
  [/answersPosted: .* never posted/, [...TURN, CRASH, ...LATER_DEATH, shown(1, "ended before it answered")]],
  [/answersPosted: .* though its session/, [answering(), replied("refused"), ...LATER_DEATH]],
  [/cardsTrue: .* says desk/, [...CARD, killed("host", "a"), ends("🖥 Answered at the desk")]],
  [/cardsTrue: .* wrong topic/, [ASKING, killed("host", "a"), { ...ends(CLOSED), route: "web" }]],
]

describe("finds this and nothing else", () => {
  it.each(BREACHES)("%s (%#)", (breach, history) =>
    expect(judge(history)).toEqual([expect.stringMatching(breach)]),
  )
})

it("draws the same schedule from the same seed, and another from another", () => {
  const schedule = drawSchedule(7, 20)
  expect(drawSchedule(7, 40).slice(0, schedule.length)).toEqual(schedule)
  expect(drawSchedule(8, 20)).not.toEqual(schedule)
})

it("catches words of a desk turn at Telegram", () =>
  expect(judge([{ kind: "disclosed", text: "desk-a-1" }])).toEqual([
    expect.stringMatching(/^deskPrivate: desk-a-1/),
  ]))
