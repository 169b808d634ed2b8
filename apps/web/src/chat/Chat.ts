// Everything that the page shows, and what a person can do to it.
import type { Span } from "@c3/core/ports/Content"
import type { Overview } from "@c3/overview/Api"
import type { ChatCommand, ChatEvent, ChatMessage, Conversation, Page } from "@c3/webchat/Protocol"
import { type Address, addressOf, go, OVERVIEW } from "./Address.ts"
import { call, explain, follow, LOGIN_KEY, Refused } from "./Broker.ts"
import { forgetCompositions } from "./Compositions.ts"
import { Timeline } from "./Timeline.ts"
import { type Draft, unsent } from "./Unsent.ts"

const RETRY_MS = 3000
const TOAST_MS = 6000
/** After these statuses, a retry cannot succeed. */
const FINAL = [400, 404, 413]

const stored = <A>(key: string, fallback: A): A =>
  (JSON.parse(localStorage.getItem(key) ?? "null") as A) ?? fallback

class Chat {
  connection: "connecting" | "connected" | "lost" | "logged out" = "connecting"
  /** The last list is kept, so that there is somewhere to write when the app opens offline. */
  conversations = stored<ReadonlyArray<Conversation>>("conversations", [])
  address: Address = addressOf(location.hash)
  /** Undefined until the broker has sent it. */
  overview: Overview | undefined
  commands: ReadonlyArray<ChatCommand> = []
  drafts: ReadonlyArray<Draft> = []
  toast = ""
  /** Why the broker takes no messages for now. */
  trouble = ""
  readonly progress = new Map<number, ReadonlyArray<Span>>()
  /** Each is called for a message that c3 or an agent has just posted. */
  readonly onNews = new Set<(message: ChatMessage) => void>()
  /** Redraws the page. */
  changed = (): void => {}
  readonly #timelines = new Map<number, Timeline>()
  #stream = new AbortController()
  /** Where each review screen was opened from. */
  readonly #openedFrom = new Map<Address["screen"], Address>()
  #retryNow = (): void => {}
  #sending = Promise.resolve()
  #retryTimer = 0
  #toastTimer = 0

  /** The conversation that the address names. */
  get current(): Conversation | undefined {
    const { address } = this
    return address.screen === "chat" ? this.conversations.find(({ id }) => id === address.id) : undefined
  }

  async run(): Promise<void> {
    addEventListener("hashchange", () => this.#follow())
    addEventListener("online", () => this.#reconnect())
    addEventListener("offline", () => this.#reconnect())
    document.addEventListener("visibilitychange", () => !document.hidden && this.#retryNow())
    this.drafts = await unsent.all()
    this.#follow()
    for (let failures = 0; ; failures++) {
      this.#stream = new AbortController()
      const ending = await follow((event) => this.#onEvent(event), this.#stream).catch(
        (error: unknown) => error,
      )
      if (this.connection === "connected") failures = 0
      const isOut = ending instanceof Refused && ending.status === 401
      this.connection = isOut ? "logged out" : "lost"
      this.trouble = ending instanceof Refused ? ending.message : ""
      if (isOut) this.#forget()
      this.changed()
      await new Promise<void>((resume) => {
        this.#retryNow = resume
        if (!isOut) setTimeout(resume, Math.min(250 * 2 ** failures, RETRY_MS))
      })
    }
  }

  /** Takes a whole link, or what follows its address. */
  async logIn(link: string): Promise<void> {
    const secret = /login=([\w-]+)/.exec(link)?.[1]
    if (!secret) return this.notify("That is not a login link. It has #login= in it.")
    await this.attempt(async () => {
      localStorage.setItem(LOGIN_KEY, (await call<{ key: string }>("login", { secret })).key)
      this.#reconnect()
    })
  }

  timeline(id: number): Timeline {
    const timeline = this.#timelines.get(id) ?? new Timeline()
    this.#timelines.set(id, timeline)
    return timeline
  }

  /** It says so if the broker cannot be reached, since the login then still works. */
  async logOut(): Promise<void> {
    try {
      await call("logout", {})
    } catch (error) {
      return this.notify(`You are still logged in. ${explain(error)}`)
    }
    forgetCompositions()
    await Promise.all((await unsent.all()).map(({ key }) => this.discard(key)))
  }

  /** Leaves a review screen for the screen that it was opened from. */
  close(): void {
    const route = "route" in this.address ? this.address.route : undefined
    const own = this.conversations.find(({ id }) => id === route)
    go(this.#openedFrom.get(this.address.screen) ?? (own ? { screen: "chat", id: own.id } : OVERVIEW))
  }

  async showEarlier(id: number): Promise<void> {
    const timeline = this.timeline(id)
    if (timeline.isExtending || !timeline.isCurrent) return
    const first = timeline.messages[0]
    timeline.isExtending = true
    await this.attempt(async () => {
      const page = await call<Page>(`messages?conversation=${id}&before=${first?.id}`)
      if (timeline.messages[0]?.id === first?.id) timeline.extend(page)
    })
    timeline.isExtending = false
  }

  create(name: string): Promise<void> {
    return this.attempt(async () =>
      go({ screen: "chat", ...(await call<{ id: number }>("conversations", { name })) }),
    )
  }

  /** A tap is never queued: by the time it arrived, it might answer something else. */
  tap(message: number, data: string): Promise<void> {
    return this.attempt(() => call("taps", { key: crypto.randomUUID(), message, data }))
  }

  /** False if this browser could not keep it. */
  async send(message: Omit<Draft, "key" | "at">): Promise<boolean> {
    const draft = { ...message, key: crypto.randomUUID(), at: Date.now() }
    try {
      await unsent.keep(draft)
    } catch {
      this.notify("This browser has no room to keep the message, so it was not sent.")
      return false
    }
    this.drafts = [...this.drafts.filter(({ key }) => key !== draft.key), draft]
    this.changed()
    this.#flush()
    return true
  }

  /** Tried once and at once: sent later, it would stop another turn. */
  stop(conversation: number): Promise<void> {
    const form = new FormData()
    form.set("message", JSON.stringify({ conversation, text: "/stop", key: crypto.randomUUID() }))
    return this.attempt(() => call("messages", form))
  }

  async discard(key: string): Promise<void> {
    await unsent.drop(key)
    this.drafts = this.drafts.filter((draft) => draft.key !== key)
    this.changed()
  }

  notify(text: string): void {
    this.toast = text
    clearTimeout(this.#toastTimer)
    if (text && this.connection !== "logged out" && this.connection !== "connecting")
      this.#toastTimer = window.setTimeout(() => this.notify(""), TOAST_MS)
    this.changed()
  }

  async attempt(work: () => Promise<unknown>): Promise<void> {
    await work().then(this.changed, (error: unknown) => this.notify(explain(error)))
  }

  #reconnect(): void {
    this.#stream.abort()
    this.#retryNow()
  }

  #forget(): void {
    this.#timelines.clear()
    this.conversations = []
    this.overview = undefined
    localStorage.removeItem("conversations")
  }

  #onEvent(event: ChatEvent): void {
    switch (event.type) {
      case "heartbeat":
        return
      case "hello":
        Object.assign(this, { connection: "connected", commands: event.commands, trouble: "", toast: "" })
        this.progress.clear()
        for (const timeline of this.#timelines.values()) timeline.disconnect()
        this.#flush()
        break
      case "conversations":
        this.conversations = event.conversations.toSorted((a, b) => b.latest - a.latest || b.id - a.id)
        localStorage.setItem("conversations", JSON.stringify(this.conversations))
        return this.#load()
      case "overview":
        this.overview = event.overview as Overview
        break
      case "message": {
        const { conversation, revision, author } = event.message
        this.timeline(conversation).hear(event.message)
        if (revision === 1 && author !== "you") for (const listener of this.onNews) listener(event.message)
        break
      }
      case "progress":
        if (event.spans) this.progress.set(event.conversation, event.spans)
        else this.progress.delete(event.conversation)
        break
      case "toast":
        return this.notify(event.text)
    }
    this.changed()
  }

  #follow(): void {
    const [from, to] = [this.address, addressOf(location.hash)]
    // Back from a file, the diff must still close to where it was opened from.
    if (from.screen !== to.screen && from.screen !== "files") this.#openedFrom.set(to.screen, from)
    this.address = to
    this.#load()
  }

  /** Reads the open conversation's newest messages, once on each connection. */
  #load(): void {
    const { current } = this
    this.changed()
    if (!current || this.connection !== "connected") return
    const [timeline, stream] = [this.timeline(current.id), this.#stream]
    if (timeline.isCurrent) return
    const again = JSON.stringify(timeline.mayHaveChanged())
    call<Page>(`messages?conversation=${current.id}&again=${again}`, undefined, stream.signal).then(
      (page) => {
        if (!timeline.isCurrent) timeline.begin(page)
        this.changed()
      },
      () => stream.abort(),
    )
  }

  #flush(): void {
    clearTimeout(this.#retryTimer)
    this.#sending = this.#sending
      .then(() => this.#sendAll())
      .catch((error: unknown) => {
        if (error instanceof Refused) this.trouble = error.message
        this.changed()
        this.#retryTimer = window.setTimeout(() => this.#flush(), RETRY_MS)
      })
  }

  /** In order, and with the same key on each try. It also takes over what a closed tab left. */
  async #sendAll(): Promise<void> {
    for (const draft of (this.drafts = await unsent.all())) {
      if (this.connection !== "connected") return
      if (draft.refusal || !this.drafts.some(({ key }) => key === draft.key)) continue
      const { files, at: _, ...message } = draft
      const form = new FormData()
      form.set("message", JSON.stringify(message))
      for (const file of files) form.append("file", file)
      try {
        const timeout = AbortSignal.timeout(files.length > 0 ? 300_000 : 20_000)
        this.timeline(draft.conversation).hear(await call<ChatMessage>("messages", form, timeout))
        this.trouble = ""
        await this.discard(draft.key)
      } catch (error) {
        if (!(error instanceof Refused && FINAL.includes(error.status))) throw error
        await unsent.keep({ ...draft, refusal: error.message })
        this.drafts = await unsent.all()
      }
    }
    this.changed()
  }
}

export const chat = new Chat()
