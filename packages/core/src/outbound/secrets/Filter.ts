// The filter for secrets, applied to every text in a message. `Channels` puts it before each channel.
import { HIDDEN, hiddenLines, isSecretFile, makeDiffHider } from "@c3/util/SecretFiles"
import { existsSync } from "node:fs"
import {
  type Button,
  code,
  type Content,
  markdown,
  type Media,
  type Poll,
  say,
  type Span,
} from "../../ports/Content.ts"
import { maskedCopy } from "./FileFilter.ts"
import { MASK, mask, maskJoined, type Rules } from "./Masking.ts"

const filterSpans = ({ spans, isCard }: Content, rules: Rules): ReadonlyArray<Span> => {
  const withoutFiles = ({ text, redacted, diffOf }: Span): string => {
    if (!rules.keys) return text
    if (redacted !== undefined) return redacted
    if (diffOf !== undefined)
      return isSecretFile(diffOf) ? hiddenLines(text.match(/^[-+]/gm)?.length ?? 0) : text
    return isCard ? text : makeDiffHider()(text, true)
  }
  const texts = maskJoined(spans.map(withoutFiles), rules)
  return spans.map(({ style, url, diffOf, redacted }, index) => {
    const text = texts[index] as string
    if (url === undefined)
      return {
        style,
        text,
        ...(diffOf !== undefined && { diffOf: mask(diffOf, rules) }),
        // A hub may yet have to use it.
        ...(redacted !== undefined && !rules.keys && { redacted: mask(redacted, rules) }),
      }
    const masked = mask(url, rules)
    return masked === url ? { style, text, url } : { style, text: `${text} (${masked})` }
  })
}

const filterPoll = (poll: Poll, hide: (text: string) => string): Poll => ({
  ...poll,
  question: hide(poll.question),
  options: poll.options.map(hide),
  ...(poll.quiz?.explanation && { quiz: { ...poll.quiz, explanation: hide(poll.quiz.explanation) } }),
})

const maskedSource = ({ source }: Media): Media["source"] =>
  "path" in source && existsSync(maskedCopy(source.path)) ? { path: maskedCopy(source.path) } : source

/** An address with a mask in it leads nowhere, so a button or a file at such an address becomes text. */
export const filterContent = (content: Content, rules: Rules): Content => {
  const hide = (text: string): string => mask(text, rules)
  const addresses: Array<Span> = []
  const keeps = (label: string, url: string | undefined): boolean => {
    if (url === undefined || hide(url) === url) return true
    addresses.push(...say(`\n${hide(label)} `, code(hide(url))).spans)
    return false
  }
  const filterMedia = (item: Media): ReadonlyArray<Media> =>
    keeps(item.caption ?? "", "url" in item.source ? item.source.url : undefined)
      ? [
          {
            ...item,
            ...(item.caption && { caption: hide(item.caption) }),
            ...(rules.keys && { source: maskedSource(item) }),
          },
        ]
      : []
  const filterButton = (button: Button): ReadonlyArray<Button> =>
    keeps(button.text, button.url) ? [{ ...button, text: hide(button.text), data: hide(button.data) }] : []

  const { media, poll, buttons } = content
  const rest = {
    ...(media && { media: media.flatMap(filterMedia) }),
    ...(poll && { poll: filterPoll(poll, hide) }),
    ...(buttons && {
      buttons: buttons.map((row) => row.flatMap(filterButton)).filter((row) => row.length > 0),
    }),
  }
  return { ...content, ...rest, spans: [...filterSpans(content, rules), ...addresses] }
}

/** Everything in a message that can hold a secret, as text and files. */
const wordsOf = ({ spans, media = [], poll, buttons = [], isCard = false }: Content): Content => {
  const lines = [
    ...(poll ? [poll.question, ...poll.options, poll.quiz?.explanation] : []),
    ...media.map(({ source }) => ("url" in source ? source.url : undefined)),
    ...buttons.flat().map(({ text, url }) => (url === undefined ? undefined : `${text} ${url}`)),
  ]
  return {
    isCard,
    spans: [
      ...spans,
      ...media.flatMap(({ caption }) => (caption ? say("\n", markdown(caption)).spans : [])),
      ...lines.flatMap((line) => (line ? say("\n", line).spans : [])),
    ],
    media: media.flatMap((item) =>
      maskedSource(item) === item.source ? [] : [{ kind: item.kind, source: item.source }],
    ),
  }
}

/** What an operator gets who asks to see `content` whole. Undefined if `shown` hides only c3's own secrets. */
export const unmaskedVersion = (content: Content, shown: Content, rules: Rules): Content | undefined => {
  if (!rules.keys) return undefined
  const json = JSON.stringify(shown)
  if (!(json.includes(MASK) || json.includes(HIDDEN) || shown.media?.length)) return undefined
  const words = wordsOf(content)
  const whole = filterContent(words, { ...rules, keys: false })
  const same = JSON.stringify(whole) === JSON.stringify(filterContent(words, rules))
  return same ? undefined : { ...whole, unmasked: true }
}
