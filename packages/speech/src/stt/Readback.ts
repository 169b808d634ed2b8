import { Uploads } from "@c3/core/outbound/Uploads"
import { code, type Content, type Piece, say } from "@c3/core/ports/Content"
import { count, shorten } from "@c3/util/Text"
import { Effect } from "effect"
import type { NoTranscript } from "./Transcriber.ts"

/** A longer transcript would take several messages, so it goes as a file. */
const MAX_QUOTED = 3500
const EXCERPT = 400

const quoted = (text: string): Piece => ({ style: "quote", text })

/** Shows the sender what the agent is told that they said. */
export const readback = Effect.fnUntraced(function* (
  text: string,
): Effect.fn.Return<Content, never, Uploads> {
  if (text.length <= MAX_QUOTED) return say(quoted(`🎤 ${text}`))
  const ending = text.slice(-EXCERPT).replace(/^\S{0,40}\s|^[\uDC00-\uDFFF]/, "")
  const excerpt = say(quoted(`🎤 ${shorten(text, EXCERPT)}\n\n…${ending}`))
  return yield* Effect.match((yield* Uploads).keep("transcript.txt", Buffer.from(text)), {
    onFailure: () => excerpt,
    onSuccess: (path): Content => ({ ...excerpt, media: [{ kind: "file", source: { path } }] }),
  })
})

export const withHeldCount = (content: Content, held: number | undefined): Content => {
  if (held === undefined) return content
  const note = say(`\n📨 Held: ${count(held, "message")} waiting for a session.`)
  return { ...content, spans: [...content.spans, ...note.spans] }
}

const NEXT_FOR_PERSON: Record<NoTranscript["kind"], ReadonlyArray<Piece>> = {
  unset: [
    "\nOn the computer, run ",
    code("c3 setup stt"),
    ". The audio is kept: then ask the agent to retranscribe it.",
  ],
  failed: [
    "\nThe audio is kept. Ask the agent to retranscribe it, or type your message. On the computer: ",
    code("c3 stt check"),
  ],
  unusable: [],
  unfetched: ["\nSend it again, or type your message."],
}

export const warning = ({ kind, message }: NoTranscript): Content =>
  say(`⚠️ Not transcribed. ${message}`, ...NEXT_FOR_PERSON[kind])

export const NEXT_FOR_AGENT: Record<NoTranscript["kind"], string> = {
  unset:
    "The audio is saved. Ask the user to type it, or to run `c3 setup stt`; after that, call retranscribe with its file_id.",
  failed:
    "The audio is saved. Call retranscribe with its file_id once. If that fails too, ask the user to type it.",
  unusable: "Ask the user to record it again or to type it.",
  unfetched: "Ask the user to send it again or to type it.",
}
