// Writes chat messages as a model reads them.
import { shorten } from "@c3/util/Text"
import { type Message, quotable, type Sender } from "../ports/Message.ts"
import type { Route } from "../ports/Route.ts"
import type { Item } from "../ports/Session.ts"

const QUOTE_LIMIT = 1500

const ROLES: Record<Sender["role"], string | undefined> = {
  operator: undefined,
  member: "a group member, not the operator",
  agent: "another agent, not the operator",
  schedule: "a scheduled job",
  voters: "anyone in the chat may have voted, not only the operator",
}

/** Nobody's text can close its own frame or open one in another's name. */
const body = (text: string): string => text.replace(/<(?=\s*(?:\/\s*)?c3-)/gi, "&lt;")

const attributes = (values: Record<string, string | number | boolean | undefined>): string =>
  Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(
      ([name, value]) =>
        ` ${name}="${String(value).replace(/["<>&\p{Cc}]/gu, (c) => `&#${c.charCodeAt(0)};`)}"`,
    )
    .join("")

const quoteOf = ({ replyTo }: Message): string =>
  replyTo
    ? `<c3-quote${attributes({ id: replyTo.id, from: replyTo.author })}>${body(shorten(replyTo.text, QUOTE_LIMIT))}</c3-quote>\n`
    : ""

const filesOf = ({ attachments = [] }: Message): string =>
  attachments
    .map(
      ({ fileId, ...file }) =>
        `<c3-attachment${attributes({ ...file, channel: undefined, file_id: fileId })}/>\n`,
    )
    .join("")

const frame = (route: Route, { message, possibleRepeat }: Item): string => {
  const { sender } = message
  const head = attributes({
    topic: route.name,
    id: quotable(message),
    from: sender.name,
    role: ROLES[sender.role],
    sent: new Date(message.sentAt).toISOString().replace(/\.\d+/, ""),
    edited: message.edited ? "true" : undefined,
    forwarded_from: message.forwardedFrom,
    moved_from: message.movedFrom,
    possible_repeat: possibleRepeat ? "skip it if you have seen it" : undefined,
  })
  return `<c3-message${head}>\n${quoteOf(message)}${body(message.text)}\n${filesOf(message)}</c3-message>`
}

/** A command's words for a model, with the quote and the files that its message points at. */
export const withContext = (text: string, message: Message): string =>
  `${text}\n\n${quoteOf(message)}${filesOf(message)}`.trimEnd()

/** Messages as a model reads them. */
export const frameMessages = (route: Route, items: ReadonlyArray<Item>): string =>
  items.map((item) => frame(route, item)).join("\n")

/** Ends a batch or a fetch. It also says how to answer, since a pushed turn may lack the server's instructions. */
export const frameEnd = (token: string, reportsAnswers: boolean): string =>
  `<c3-delivery id="${token}">Sent from chat. ${
    reportsAnswers
      ? "What you write in this turn is posted there."
      : "Answer with c3's reply tool: nothing else reaches the chat."
  }</c3-delivery>`
