// Makes what a member sends safe to show: its texts are masked and bounded, and it brings no link.
import { filterContent } from "@c3/core/outbound/secrets/Filter"
import { mask, type Rules } from "@c3/core/outbound/secrets/Masking"
import { say, type Span } from "@c3/core/ports/Content"
import { parseCardButton } from "@c3/core/prompts/CardButtons"
import { shorten } from "@c3/util/Text"
import { Predicate, Record as Records } from "effect"
import { TOO_LONG } from "../OpenCards.ts"
import type { Report } from "./Wire.ts"

const MAX_TEXT = 200
/** For all of one machine's cards together, as JSON. */
const ROOM_FOR_CARDS = 120_000
const MAY_HOLD_LINK = /\]\s*[(:]|:\/\/|www\.|\w@\w|<\w+:|mailto:/i

/** Changes every string in a JSON value. */
export const mapTexts = <A>(value: A, change: (text: string) => string): A => {
  if (typeof value === "string") return change(value) as A
  if (Array.isArray(value)) return value.map((it: unknown) => mapTexts(it, change)) as A
  return Predicate.isRecord(value) ? (Records.map(value, (it) => mapTexts(it, change)) as A) : value
}

const withoutLinks = ({ style, text, diffOf }: Span): Span => ({
  style: style === "markdown" && MAY_HOLD_LINK.test(text) ? "plain" : style,
  text,
  ...(diffOf !== undefined && { diffOf }),
})

const checkCards = (cards: Report["cards"], rules: Rules): Report["cards"] => {
  let room = ROOM_FOR_CARDS
  return cards.map((card) => {
    const length = JSON.stringify(card).length
    if (length > room) return { ...card, ...say(TOO_LONG), buttons: [] }
    room -= length
    // The page treats some other data as an address.
    const own = card.buttons.map((row) =>
      row.filter(({ data, url }) => url === undefined && parseCardButton(data)?.[0] === card.id),
    )
    const content = { spans: card.spans.map(withoutLinks), buttons: own, isCard: true }
    const { spans, buttons = [] } = filterContent(content, rules)
    return { ...card, spans, buttons }
  })
}

export const checkReport = ({ cards, ...rest }: Report, rules: Rules): Report => ({
  ...mapTexts(rest, (text) => shorten(mask(text, rules), MAX_TEXT)),
  cards: checkCards(cards, rules),
})
