// `/last`: shows the last turns, those typed at the desk included.
import { Channels } from "@c3/core/outbound/Channels"
import { mask, maskUnfinished, type Rules } from "@c3/core/outbound/secrets/Masking"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { bold, code, markdown, type Piece, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { askingRoutes, type SessionState } from "@c3/core/ports/SessionState"
import { visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { chatCommand } from "@c3/core/runtime/Operation"
import { excerpt } from "@c3/core/sessions/Excerpt"
import { Sessions } from "@c3/core/sessions/Sessions"
import {
  attachButton,
  findTerminal,
  isTerminalKey,
  lastButton,
  type ListedTerminal,
  terminalOf,
  terminalsOf,
} from "@c3/core/sessions/Terminals"
import { paragraphs } from "@c3/core/sessions/TurnText"
import {
  allTerminals,
  beyondButtons,
  placeName,
  terminalButtons,
  terminalLines,
} from "@c3/core/status/TerminalList"
import { TERMINAL_CLOSED } from "@c3/core/turns/ChatAttach"
import { Turns } from "@c3/core/turns/Turns"
import { refuse } from "@c3/util/Refusal"
import { age, count, preview } from "@c3/util/Text"
import { joinWords, splitWords } from "@c3/util/Words"
import { Clock, Effect } from "effect"
import { DeskNotices } from "./notices/DeskNotices.ts"
import { type Past, pastTurns } from "./PastTurns.ts"

const MAX_TURNS = 10
const MAX_PROMPT = 400
/** The newest answer may fill two messages, and all earlier ones together two more. */
const MAX_NEWEST = 6000
const MAX_EARLIER = 5400
/** How far before a cut a secret that crosses it is looked for. */
const SECRET_MARGIN = 8000

const ENDINGS: Partial<Record<string, string>> = {
  failed: "failed",
  interrupted: "stopped",
  unknown: "cut off",
}

/** A turn's conclusion is at its end. Secrets are masked first, since the filter would miss half of one. */
const endOf = (answer: string, limit: number, rules: Rules): string => {
  if (answer.length <= limit) return answer
  const masked = mask(answer.slice(-limit - SECRET_MARGIN), rules)
  const tail = masked.slice(-limit)
  const kept = tail.slice(Math.max(0, tail.slice(0, 200).indexOf("\n") + 1)).replace(/^[\uDC00-\uDFFF]/, "")
  const fences = (text: string): number => text.match(/^ {0,3}```/gm)?.length ?? 0
  const startsInCode = (fences(answer) - fences(kept)) % 2 === 1
  return `…\n${startsInCode ? "```\n" : ""}${maskUnfinished(kept, rules)}`
}

const describeTurn = (turn: Past, limit: number, now: number, rules: Rules): ReadonlyArray<Piece> => {
  const { prompt, typedAtDesk, answer, tools, at, outcome } = turn
  const source = typedAtDesk ? "🖥 At the desk" : prompt === "" ? "⏱ By itself" : "💬 From chat"
  const facts = [
    at !== undefined && `${age(now - at)} ago`,
    tools > 0 && count(tools, "tool call"),
    ENDINGS[outcome ?? ""],
  ]
  return [
    bold(source),
    ...facts.filter(Boolean).map((fact) => ` · ${fact}`),
    ...(prompt === "" ? [] : ["\n", { style: "quote", text: excerpt(prompt, MAX_PROMPT) } as const]),
    "\n",
    answer.trim() === "" ? "(no answer so far)" : markdown(endOf(answer, limit, rules)),
  ]
}

const describeState = (session: SessionState | undefined, here: Route, routes: Routes["Type"]): string => {
  if (session?.waitingSince !== undefined)
    return session.route === null
      ? "🔔 It is waiting for you. Attach it to answer."
      : "🔔 It is waiting for you."
  if (!session?.working) return ""
  const route = askingRoutes(session).at(-1)
  if (route === undefined) return "⚙️ It is still working."
  return `⚙️ It is still working. Its answer will come ${route === here.id ? "here" : `in ${placeName(routes.get(route), here)}`}.`
}

const showTurns = Effect.fnUntraced(function* (
  here: Route,
  session: SessionState | undefined,
  asked: number,
) {
  const [routes, sessions, channels, secrets] = yield* Effect.all([Routes, Sessions, Channels, Secrets])
  const terminal = session && terminalOf(sessions, session)
  if (terminal) {
    // Whoever asks has left the desk. It comes first, so that a turn that ends meanwhile is not missed.
    yield* (yield* Turns).adopt(session, session.route ?? here.id, "seen")
    yield* (yield* DeskNotices).seen(session)
  }
  const turns = yield* pastTurns(session, here.id, Math.min(asked, MAX_TURNS))
  if (turns.length === 0 && !session) return undefined
  const now = yield* Clock.currentTimeMillis
  const rules = secrets.rules(!channels.of(here).isPrivate)
  const limitOf = (index: number): number =>
    index === turns.length - 1 ? MAX_NEWEST : Math.floor(MAX_EARLIER / (turns.length - 1))
  const state = describeState(session, here, routes)
  const content = say(
    ...paragraphs(
      terminal && session.route !== here.id ? [bold(terminal.name), ` · ${session.info.label}`] : [],
      asked > MAX_TURNS && turns.length === MAX_TURNS
        ? [`These are the last ${MAX_TURNS}, the most that c3 shows.`]
        : [],
      turns.length === 0 ? ["It has had no turn that c3 can read."] : [],
      ...turns.map((turn, index) => describeTurn(turn, limitOf(index), now, rules)),
      state === "" ? [] : [state],
    ),
  )
  return terminal && session.route === null
    ? { ...content, buttons: [[attachButton("🔗 Attach", terminal)]] }
    : content
})

/** Reads `[TERMINAL] [N]`. */
export const parseLast = (args: string): { readonly wanted: string; readonly number: number | undefined } => {
  const words = splitWords(args)
  const final = words.at(-1)
  const number = final && !final.quoted && /^\d{1,6}\.?$/.test(final.text) ? Number(final.text) : undefined
  return { wanted: joinWords(number === undefined ? words : words.slice(0, -1)), number }
}

export const last = chatCommand({
  name: "last",
  usage: "[N]",
  alsoIn: "away",
  summary: "Show the last turns, also those typed at the desk",
  details: `It shows one, or up to ${MAX_TURNS}. In General or the DM it offers the open terminals. A desk turn that is still running then answers in chat.`,
  run: Effect.fnUntraced(function* ({ route: here, args }) {
    const [routes, sessions] = yield* Effect.all([Routes, Sessions])
    // A group is not shown what belongs to another chat.
    const isVisible = ({ session: { route } }: ListedTerminal): boolean =>
      route === null || visibleFrom(here, [routes.get(route)]).length > 0
    const { wanted, number } = parseLast(args)
    if (number === 0) return yield* refuse("Send /last, or give a number of turns from 1, such as /last 3.")
    const all = terminalsOf(sessions)
    if (wanted !== "") {
      const terminal = findTerminal(all, wanted)
      if (terminal && isVisible(terminal)) return yield* showTurns(here, terminal.session, number ?? 1)
      if (terminal) return yield* refuse("That terminal is attached in another chat. Send /last there.")
      return yield* refuse(
        isTerminalKey(wanted)
          ? TERMINAL_CLOSED
          : `No open terminal is named exactly "${preview(wanted)}". Send /last, or /last 3 for three turns.`,
      )
    }
    const holder = sessions.holder(here.id)
    const offered = (yield* allTerminals).filter(isVisible)
    const own =
      holder || here.kind === "topic" || offered.length === 0
        ? yield* showTurns(here, holder, number ?? 1)
        : undefined
    if (own) return own
    if (offered.length === 0)
      return say("There has been no turn here, and no terminal is open. See ", code("/help attach"))
    return {
      ...say(
        "Tap a terminal to see its last turns.\n",
        ...terminalLines(routes, offered, here),
        ...beyondButtons(offered, "/last"),
      ),
      buttons: terminalButtons(offered, (text, it) => lastButton(text, it, Math.min(number ?? 1, MAX_TURNS))),
    }
  }),
})
