// Draws the inbox panel.
import type { InboxMessage, InboxTopic } from "@c3/core/ports/InboxView"
import { type ComponentChild, h } from "preact"
import { type Inbox, shownTopic } from "./Inbox.ts"

const sentAt = (time: number): string => {
  const date = new Date(time)
  const today = date.toDateString() === new Date().toDateString()
  return date.toLocaleString(undefined, { timeStyle: "short", ...(!today && { dateStyle: "medium" }) })
}

const message = ({ id, from, sentAt: time, text }: InboxMessage): ComponentChild =>
  h(
    "li",
    { key: id },
    h("div", { class: "from" }, h("bdi", null, from), h("time", null, sentAt(time))),
    h("p", { dir: "auto" }, text),
  )

const picker = (inbox: Inbox): ComponentChild => {
  const { topics = [], shown = null } = inbox.state.view ?? {}
  const groups = new Set(topics.flatMap(({ group }) => group ?? []))
  const label = ({ name, group, waiting }: InboxTopic): string =>
    `${group && groups.size > 1 ? `${group} / ` : ""}${name}${waiting > 0 ? ` (${waiting})` : ""}`
  return h(
    "select",
    {
      "aria-label": "Topic",
      value: shown ?? "",
      onChange: (event: Event) => void inbox.show(Number((event.target as HTMLSelectElement).value)),
    },
    h("option", { value: "", disabled: true }, "Choose a topic"),
    topics.map((topic) => h("option", { key: topic.id, value: topic.id }, label(topic))),
  )
}

const queue = (inbox: Inbox, topic: InboxTopic | undefined): ComponentChild => {
  const { view } = inbox.state
  const empty = (text: string): ComponentChild => h("p", { class: "empty" }, text)
  if (!view) return empty("Looking…")
  if (view.topics.length === 0) return empty("There are no topics yet. Run c3 setup in a terminal.")
  if (!topic) return empty("Choose a topic to see what waits there.")
  if (!view.messages) return empty("Attach to read this topic, or watch it without attaching.")
  const unseen = topic.waiting - view.messages.length
  if (view.messages.length === 0 && unseen <= 0) return empty("Nothing is waiting.")
  return h(
    "ol",
    null,
    view.messages.map(message),
    unseen > 0 && h("li", { class: "more" }, `${unseen} more not shown`),
  )
}

const actions = (inbox: Inbox, topic: InboxTopic): ComponentChild => {
  const { view, busy, automatic } = inbox.state
  const button = (text: string, act: () => Promise<void>, more = {}): ComponentChild =>
    h("button", { disabled: busy !== undefined, onClick: () => void act(), ...more }, text)
  if (!topic.mine)
    return h(
      "footer",
      null,
      button(topic.holder ? "Take over" : "Attach", () => inbox.attach(topic), { class: "primary" }),
      !view?.messages && button("Watch", () => inbox.askToWatch(topic)),
    )
  return h(
    "footer",
    null,
    button("Hand to Claude", () => inbox.handOver(), {
      class: "primary",
      disabled: busy !== undefined || !view?.messages?.length,
    }),
    h(
      "label",
      null,
      h("input", { type: "checkbox", checked: automatic, onChange: () => inbox.setAutomatic(!automatic) }),
      "Hand over as they arrive",
    ),
  )
}

/** Every name and message is a text node. `popOut` is given when the host can float the panel. */
export const view = (inbox: Inbox, popOut: (() => void) | undefined): ComponentChild => {
  const { offline, busy, outcome } = inbox.state
  const topic = shownTopic(inbox.state)
  const holder = topic?.mine
    ? "Attached here"
    : topic?.holder
      ? `Held by ${topic.holder}`
      : "No session is attached"
  return h(
    "main",
    null,
    h(
      "header",
      null,
      h("h1", null, "c3 inbox"),
      picker(inbox),
      popOut && h("button", { onClick: popOut }, "Pop out"),
    ),
    topic && h("p", { class: topic.mine ? "holder mine" : "holder" }, holder),
    queue(inbox, topic),
    topic && actions(inbox, topic),
    h(
      "p",
      { role: "status", class: offline || outcome?.failed ? "failed" : "" },
      offline ?? busy ?? outcome?.text,
    ),
  )
}
