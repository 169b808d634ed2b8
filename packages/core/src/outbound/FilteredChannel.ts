// Puts the filter for secrets before a channel.
import type { Channel, ProgressView } from "../ports/Channel.ts"
import type { Content } from "../ports/Content.ts"
import { commandButton } from "../runtime/Commands.ts"
import { filterContent, unmaskedVersion } from "./secrets/Filter.ts"
import { mask, maskUnfinished, type Rules } from "./secrets/Masking.ts"
import type { Secrets } from "./secrets/Secrets.ts"

interface Rendered {
  /** The channel's parts, as JSON. */
  readonly parts: ReadonlyArray<string>
  /** What they were made from. */
  readonly shown: Content
  readonly unmasked: Content | undefined
}

const UNMASK = commandButton("🔓 Unmask in my DM", "/unmask")

const rulesFor = (channel: Channel, secrets: Secrets["Type"], content?: Content): Rules =>
  secrets.rules(!channel.isPrivate && !channel.filtersLater && !content?.unmasked)

export const prepare = (channel: Channel, secrets: Secrets["Type"], content: Content): Rendered => {
  const rules = rulesFor(channel, secrets, content)
  const filtered = filterContent(content, rules)
  const isClosedCard = content.isCard && !content.buttons?.length
  const unmasked = isClosedCard ? undefined : unmaskedVersion(content, filtered, rules)
  const shown = unmasked ? { ...filtered, buttons: [...(filtered.buttons ?? []), [UNMASK]] } : filtered
  return { parts: channel.render(shown).map((part) => JSON.stringify(part)), shown, unmasked }
}

/** The same channel, with the filter before each method that takes text. */
export const filterChannel = (channel: Channel, secrets: Secrets["Type"]): Channel => {
  const hide = (text: string): string => mask(text, rulesFor(channel, secrets))

  const filterProgress = (view: ProgressView): ProgressView => ({
    ...view,
    show: (route, content, messageId) => {
      const rules = rulesFor(channel, secrets)
      const filtered = filterContent(content, rules)
      const spans = filtered.spans.map((span) =>
        span.style === "markdown" ? { ...span, text: maskUnfinished(span.text, rules) } : span,
      )
      return view.show(route, { ...filtered, spans }, messageId)
    },
  })

  const overrides: Partial<Channel> = {
    render: (content) => channel.render(filterContent(content, rulesFor(channel, secrets, content))),
    toast: (tapId, text) => channel.toast(tapId, hide(text)),
    createTopic: (chat, name) => channel.createTopic(chat, hide(name)),
  }
  return new Proxy(channel, {
    get: (_, name: keyof Channel) =>
      name === "progress"
        ? channel.progress && filterProgress(channel.progress)
        : (overrides[name] ?? channel[name]),
  })
}
