// What the panel knows and does. It calls `changed` whenever there is something new to draw.
import type { InboxTopic, InboxView, Reserved } from "@c3/core/ports/InboxView"
import type { App } from "@modelcontextprotocol/ext-apps"

const LOOK_EVERY_MS = 5000
/** A call may wait ten minutes for a tap in the chat. */
const TAP_TIMEOUT_MS = 11 * 60_000

interface State {
  view?: InboxView
  /** Why the last look failed. */
  offline?: string | undefined
  /** What the running action waits for. */
  busy?: string | undefined
  outcome?: { readonly text: string; readonly failed: boolean } | undefined
  automatic: boolean
}

export const shownTopic = ({ view }: State): InboxTopic | undefined =>
  view?.topics.find(({ id }) => id === view.shown)

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export class Inbox {
  readonly state: State = { automatic: false }
  readonly #app: App
  readonly #changed: () => void
  #topic: number | undefined
  #looks = 0
  #tap = new AbortController()

  constructor(app: App, changed: () => void) {
    this.#app = app
    this.#changed = changed
  }

  async watch(): Promise<void> {
    await this.#look()
    const { automatic, view } = this.state
    if (automatic && shownTopic(this.state)?.mine && view?.messages?.length) await this.handOver()
    setTimeout(() => void this.watch(), LOOK_EVERY_MS)
  }

  show(topic: number): Promise<void> {
    this.#topic = topic
    this.#tap.abort()
    this.#tap = new AbortController()
    this.#update({ outcome: undefined })
    return this.#look()
  }

  setAutomatic(automatic: boolean): void {
    this.#update({ automatic })
  }

  askToWatch({ id }: InboxTopic): Promise<void> {
    return this.#act("Tap Allow in the chat to watch this topic.", async () => {
      await this.#call("inbox_panel", { action: "ask", topic: id }, this.#tap.signal)
    })
  }

  attach({ address, holder }: InboxTopic): Promise<void> {
    return this.#act(holder ? "Tap Allow in the chat to take this topic over." : "Attaching…", async () => {
      await this.#call("attach", { ...address, steal: holder !== null }, this.#tap.signal)
    })
  }

  /** Only the rows that Claude was given leave the queue, and only once the app has taken them. */
  handOver(): Promise<void> {
    return this.#act("Handing over…", async () => {
      const batch = JSON.parse(await this.#call("inbox_panel", { action: "reserve" })) as Reserved
      if (!batch) return undefined
      const taken = await this.#app
        .sendMessage({ role: "user", content: [{ type: "text", text: batch.text }] })
        .then(
          ({ isError }) => !isError,
          () => false,
        )
      await this.#call("inbox_panel", { action: taken ? "confirm" : "release", token: batch.token })
      if (taken) return `Handed ${batch.count === 1 ? "1 message" : `${batch.count} messages`} to Claude.`
      this.state.automatic = false
      throw new Error(
        "Claude did not take them, so they still wait. Send or clear your draft, and try again.",
      )
    })
  }

  #update(change: Partial<State>): void {
    Object.assign(this.state, change)
    this.#changed()
  }

  async #call(name: string, args: Record<string, unknown>, signal?: AbortSignal): Promise<string> {
    const options = signal && { signal, timeout: TAP_TIMEOUT_MS }
    const { content, isError } = await this.#app.callServerTool({ name, arguments: args }, options)
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("")
    if (isError) throw new Error(text)
    return text
  }

  async #look(): Promise<void> {
    const look = ++this.#looks
    const change = await this.#call("inbox_panel", { action: "look", topic: this.#topic ?? null })
      .then((text) => ({ view: JSON.parse(text) as InboxView, offline: undefined }))
      .catch((error: unknown) => ({ offline: messageOf(error) }))
    if (look === this.#looks) this.#update(change)
  }

  async #act(busy: string, action: () => Promise<string | void>): Promise<void> {
    if (this.state.busy) return
    const { signal } = this.#tap
    this.#update({ busy, outcome: undefined })
    const outcome = await action().then(
      (text) => (text === undefined ? undefined : { text, failed: false }),
      (error: unknown) => ({ text: messageOf(error), failed: true }),
    )
    await this.#look()
    this.#update({ busy: undefined, outcome: signal.aborted ? undefined : outcome })
  }
}
