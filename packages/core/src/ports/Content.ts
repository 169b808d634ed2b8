/** A run of text. Only the `markdown` style is ever parsed; all others are shown as they are. */
export interface Span {
  readonly style: "plain" | "bold" | "code" | "block" | "quote" | "markdown"
  readonly text: string
  /** Makes a plain or bold span a link. */
  readonly url?: string
  /** Stands in for the text on a channel whose service can read it, as for the content of a secret file. */
  readonly redacted?: string
}

/** The state of a thing, as a message showed it. */
export interface Shown {
  /** Such as `task:6`. */
  readonly subject: string
  /** Differs whenever the button would do something else. Up to 12 letters and digits. */
  readonly version: string
}

export interface Button {
  readonly text: string
  /** Comes back in the tap. At most 64 bytes. */
  readonly data: string
  /** Opens this address instead of sending `data`. */
  readonly url?: string
  readonly tone?: "success" | "danger"
  /** What it acts on. `Outbox.retireButtons` takes it away when that changes. */
  readonly shows?: Shown
}

export interface Media {
  readonly kind: "photo" | "file" | "video" | "audio" | "voice" | "animation"
  /**
   * A path from `Uploads.keep`, which is removed once the channel's `send` has returned, or an address that the
   * channel's service fetches. c3 never fetches it.
   */
  readonly source: { readonly path: string } | { readonly url: string }
  /** Markdown. */
  readonly caption?: string
  readonly spoiler?: boolean
}

export interface Poll {
  readonly question: string
  readonly options: ReadonlyArray<string>
  readonly anonymous: boolean
  readonly multiple: boolean
  readonly quiz?: { readonly correct: number; readonly explanation?: string }
  readonly openSeconds?: number
  /** Revising a sent poll to this stops it. */
  readonly closed?: boolean
}

/** What c3 says to people, in no channel's terms. Spans join with nothing between them. */
export interface Content {
  readonly spans: ReadonlyArray<Span>
  /** Sent after the text. With media or a poll, `spans` may be empty. */
  readonly media?: ReadonlyArray<Media>
  readonly poll?: Poll
  readonly buttons?: ReadonlyArray<ReadonlyArray<Button>>
  /**
   * Keep it to one message, so that it can be revised later. If it does not fit, the whole text goes first as
   * a file and the longest span is shortened, with a note that says so.
   */
  readonly single?: boolean
  /** Someone approves what it says, so the filter for secrets never takes its text for a diff. */
  readonly isCard?: boolean
  /** An operator asked to see it whole, in their private chat. Only c3's own secrets are masked. */
  readonly unmasked?: boolean
}

export const bold = (text: string): Span => ({ style: "bold", text })
export const code = (text: string): Span => ({ style: "code", text })
export const block = (text: string): Span => ({ style: "block", text })
export const markdown = (text: string): Span => ({ style: "markdown", text })
export const link = (text: string, url: string | undefined): Span =>
  url === undefined ? { style: "plain", text } : { style: "plain", text, url }

export type Piece = Span | string

/** Builds content from spans and plain strings. */
export const say = (...pieces: ReadonlyArray<Piece>): Content => ({
  spans: pieces.map((piece) => (typeof piece === "string" ? { style: "plain", text: piece } : piece)),
})

export const plainText = (content: Content): string => content.spans.map((span) => span.text).join("")
