// The web chat as a Channel: what c3 sends is stored in the history, and browsers read it from there.
import { Channels } from "@c3/core/outbound/Channels"
import { type Channel, SendFailed } from "@c3/core/ports/Channel"
import { type Content, link, markdown, say, type Span } from "@c3/core/ports/Content"
import { Routes } from "@c3/core/routes/Routes"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Clock, Effect } from "effect"
import { mkdir, readFile, writeFile } from "node:fs/promises"
import { basename, join } from "node:path"
import { Audience } from "./Audience.ts"
import { addConversation } from "./Conversations.ts"
import { shownAs } from "./FileTypes.ts"
import { HistoryRepo, type KeptFile, quoteOf } from "./HistoryRepo.ts"
import { sendLink } from "./Links.ts"
import { LoginRepo } from "./LoginRepo.ts"
import { Alerts } from "./push/Alerts.ts"
import { CHANNEL, GROUP, HOME } from "./Settings.ts"
import { Site } from "./Site.ts"

const AUTHORS = { card: "card", answer: "c3", notice: "notice", progress: "notice" } as const
const PROGRESS_GAP_MS = 250

/** Media at an address becomes a link, since neither c3 nor the page fetches it. */
const spansOf = ({ spans, media = [] }: Content): ReadonlyArray<Span> => [
  ...spans,
  ...media.flatMap(({ source, caption }) =>
    "url" in source
      ? say("\n", link(source.url, source.url), ...(caption ? [markdown(caption)] : [])).spans
      : [],
  ),
]

const revisable = (content: Content) => ({ spans: spansOf(content), buttons: content.buttons ?? [] })

const keepCopy = (
  folder: string,
  source: string,
  caption: string | undefined,
): Effect.Effect<KeptFile, SendFailed> =>
  Effect.tryPromise({
    try: async () => {
      const [id, name, bytes] = [randomId(), basename(source), await readFile(source)]
      const path = join(folder, id)
      await mkdir(folder, { recursive: true, mode: 0o700 })
      await writeFile(path, bytes, { mode: 0o600, flush: true })
      return { id, name, path, size: bytes.length, shownAs: shownAs(name), caption }
    },
    catch: (error) =>
      new SendFailed({
        kind: (error as NodeJS.ErrnoException).code === "ENOENT" ? "rejected" : "later",
        message: `c3 cannot keep a copy of the file: ${(error as Error).message}`,
      }),
  })

export const registerChannel = Effect.gen(function* () {
  const [store, routes, site] = yield* Effect.all([Store, Routes, Site])
  const [audience, history, logins] = yield* Effect.all([Audience, HistoryRepo, LoginRepo])
  const alerts = yield* Alerts
  const forLinks = yield* Effect.context<Channels | LoginRepo>()

  const channel: Channel<Content> = {
    name: CHANNEL,
    isPrivate: true,
    render: (content) => [content],
    delay: () => Effect.succeed(0),
    send: Effect.fnUntraced(function* (route, content, { priority, replyTo, key: row, byAgent, silent }) {
      if (!site.isOn() || store.inMemory)
        return yield* new SendFailed({ kind: "later", message: "The web chat is not running." })
      const key = `outbox:${row ?? randomId()}`
      const earlier = yield* history.byKey(key)
      if (earlier)
        return yield* Effect.as(history.change(route.id, earlier.id, revisable(content)), earlier.id)
      const files: Array<KeptFile> = []
      for (const { source, caption } of content.media ?? [])
        if ("path" in source) files.push(yield* keepCopy(history.folder, source.path, caption))
      // A greeting has a card's priority and a button, but nothing waits on it.
      const isGreeting = priority === "card" && silent && !content.isCard && content.buttons !== undefined
      const author = byAgent ? "agent" : isGreeting ? "c3" : AUTHORS[priority]
      const body = { author, ...revisable(content), replyTo: quoteOf(yield* history.get(replyTo)) } as const
      return yield* store.transaction(
        Effect.gen(function* () {
          const message = yield* history.add(route.id, key, body, files)
          if (!silent || (priority === "card" && !isGreeting)) yield* alerts.raise(route.id, message, silent)
          return message.id
        }),
      )
    }),
    edit: Effect.fnUntraced(function* (route, id, content) {
      if (!(yield* history.change(route.id, id, revisable(content))))
        return yield* new SendFailed({ kind: "rejected", message: "That message is no longer kept." })
    }),
    react: Effect.fnUntraced(function* (route, id, reaction) {
      if (!(yield* history.change(route.id, id, { reaction })))
        return yield* refuse(`${route.name} has no message ${id}.`)
    }),
    mark: (route, ids, state) =>
      Effect.forEach(ids, (id) => history.change(route.id, id, { state }), { discard: true }),
    progress: {
      gapMs: PROGRESS_GAP_MS,
      delay: () => Effect.succeed(0),
      // Its id is negative, so that it is never a stored message's.
      show: ({ id }, { spans }, shown) =>
        Effect.zipRight(
          audience.tell({ type: "progress", conversation: id, spans }),
          Effect.map(Clock.currentTimeMillis, (now) => shown ?? -now),
        ),
      remove: ({ id }) => audience.tell({ type: "progress", conversation: id, spans: null }),
    },
    showWorking: () => audience.listChanged.open,
    toast: (_, text) => (text === "" ? Effect.void : audience.tell({ type: "toast", text })),
    link: () => undefined,
    groups: Effect.sync(() => (site.isOn() ? [GROUP] : [])),
    operatorPlace: Effect.sync(() => (site.isOn() ? HOME : undefined)),
    entrance: HOME,
    welcome: Effect.gen(function* () {
      const { origin } = yield* site.listening
      if ((yield* logins.count) > 0) return `The user's browser is logged in, at ${origin.origin}`
      return (yield* Effect.provide(sendLink(origin), forLinks))
        ? "No browser is logged in, so a login link was sent to the user's private chat with the bot. Tell them."
        : "No browser is logged in. Tell the user to run this in a terminal of their own: c3 web link"
    }).pipe(Effect.catchAll(({ message }) => Effect.succeed(`Tell the user: ${message}`))),
    createTopic: (_, name) => addConversation(routes, name),
    findTopic: (_, thread) => refuse(`The web chat has no conversation number ${thread}. Attach by name.`),
    health: Effect.gen(function* () {
      if (!site.isOn()) return { channel: CHANNEL, summary: "off", problems: [] }
      const result = yield* Effect.either(site.listening)
      if (result._tag === "Left")
        return { channel: CHANNEL, summary: "not listening", problems: [result.left.message] }
      const browsers = `${count(yield* logins.count, "browser")} logged in`
      return { channel: CHANNEL, summary: `${result.right.origin.origin}, ${browsers}`, problems: [] }
    }),
  }
  yield* (yield* Channels).register(channel)
})
