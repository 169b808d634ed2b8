// A member's one channel, which passes everything to the hub.
import { maskedCopy } from "@c3/core/outbound/secrets/FileFilter"
import { type Channel, DownloadFailed, SendFailed } from "@c3/core/ports/Channel"
import type { Content } from "@c3/core/ports/Content"
import type { Place } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, FiberSet, Predicate } from "effect"
import { hash } from "node:crypto"
import { existsSync } from "node:fs"
import { basename } from "node:path"
import { gather, MAX_FILE_BYTES } from "../link/Files.ts"
import type { HubClient } from "../link/Rpcs.ts"
import {
  ANY_MESSAGE,
  CHANNEL,
  type Directory,
  type Offer,
  type Parcel,
  type Where,
  whereOf,
} from "../link/Wire.ts"
import { Membership } from "./Membership.ts"

/** The outbox is woken when the link comes back, so this is only an upper bound. */
const WHILE_DOWN_MS = 60_000
/** Longer content goes in pieces, as a file does. */
const MAX_INLINE_CHARACTERS = 500_000
const NO_LINK = "This machine cannot reach its hub now. c3 keeps trying."

/** `offered` holds what the hub may fetch, by handle: a path, or bytes. */
export const makeHubChannel = Effect.fnUntraced(function* (offered: Map<string, string | Uint8Array>) {
  const membership = yield* Membership
  const routes = yield* Routes
  const fork = yield* FiberSet.makeRuntime()
  /** Routes that show typing, to tell a new link. */
  const working = new Map<string, Where>()

  /** A dropped link, and a hub that cannot serve the call, both become `lost`. */
  const call = <A, E extends { readonly _tag: string }, Lost>(
    use: (client: HubClient) => Effect.Effect<A, E>,
    lost: (message: string) => Lost,
  ): Effect.Effect<A, Exclude<E, { readonly _tag: "RpcClientError" }> | Lost> =>
    Effect.suspend(() => {
      const link = membership.link()
      if (!link) return Effect.fail(lost(NO_LINK))
      return use(link.client).pipe(
        Effect.mapError((error) => (Predicate.isTagged(error, "RpcClientError") ? lost(NO_LINK) : error)),
        Effect.catchAllCause((cause) =>
          cause._tag === "Fail"
            ? Effect.failCause(cause)
            : Effect.fail(lost("The hub could not do that. Its log has the details.")),
        ),
      ) as Effect.Effect<A, Exclude<E, { readonly _tag: "RpcClientError" }> | Lost>
    })
  // The hub commits a post once however often it is asked, so no outcome is unknown.
  const later = (message: string): SendFailed => new SendFailed({ kind: "later", message })
  const signal = (use: (client: HubClient) => Effect.Effect<unknown, { readonly _tag: string }>) =>
    Effect.sync(() => void fork(Effect.ignore(call(use, refuse))))

  const pack = Effect.fnUntraced(function* (given: Content) {
    const handles: Array<string> = []
    yield* Effect.addFinalizer(() => Effect.sync(() => handles.forEach((it) => offered.delete(it))))
    const offer = (source: string | Uint8Array): string => {
      const handle = randomId()
      handles.push(handle)
      offered.set(handle, source)
      return handle
    }
    const offers: Array<Offer> = []
    const media = given.media?.map((item) => {
      if (!("path" in item.source)) return item
      const { path } = item.source
      const handle = offer(path)
      offers.push({ handle, name: basename(path).slice(-200), isFiltered: existsSync(maskedCopy(path)) })
      return { ...item, source: { path: handle } }
    })
    const content = media ? { ...given, media } : given
    const json = JSON.stringify(content)
    return {
      content: json.length > MAX_INLINE_CHARACTERS ? offer(Buffer.from(json)) : content,
      offers,
    } satisfies Parcel
  })

  const placeAt = ({ at, directory }: { at: Where; directory: Directory }): Effect.Effect<Place, Refusal> =>
    Effect.flatMap(membership.learn(directory), () =>
      Effect.mapError(Effect.fromNullable(routes.find({ channel: CHANNEL, ...at })), () => refuse(NO_LINK)),
    )

  const channel: Channel<Content> = {
    name: CHANNEL,
    filtersLater: true,
    isOnly: () => membership.joined() !== undefined,
    get doubleTapMs() {
      return membership.directory()?.doubleTapMs ?? 0
    },
    explainUnreachable: () => "The topic has been deleted.",
    render: (content) => [content],
    delay: () => Effect.sync(() => (membership.link() ? 0 : WHILE_DOWN_MS)),
    send: Effect.fnUntraced(function* (
      route,
      content,
      { key: row, storedAt, priority, replyTo, silent, byAgent = false },
    ) {
      // Row ids start again after a restore, so the key also holds the time at which the row was stored.
      const key = row === undefined ? randomId() : `${row}:${storedAt}`
      const posting = {
        key,
        version: hash("sha256", JSON.stringify(content), "base64url"),
        to: whereOf(route),
        parcel: yield* pack(content),
        priority,
        replyTo,
        silent,
        byAgent,
      }
      return yield* call((hub) => hub.Post(posting), later)
    }, Effect.scoped),
    edit: Effect.fnUntraced(function* (route, messageId, content) {
      const parcel = yield* pack(content)
      yield* call((hub) => hub.Edit({ to: whereOf(route), messageId, parcel }), later)
    }, Effect.scoped),
    react: (route, messageId, emoji) =>
      call((hub) => hub.React({ to: whereOf(route), messageId, emoji }), refuse),
    download: ({ fileId }) =>
      call(
        (hub) =>
          gather(
            hub.Download({ fileId }),
            MAX_FILE_BYTES,
            () => new DownloadFailed({ retry: false, message: "It is too big to pass between machines." }),
          ),
        (message) => new DownloadFailed({ retry: true, message }),
      ),
    pollResult: (route, messageId) =>
      Effect.match(
        call((hub) => hub.CountVotes({ to: whereOf(route), messageId }), refuse),
        {
          onSuccess: (result) => result ?? undefined,
          onFailure: () => undefined,
        },
      ),
    progress: {
      delay: (route, messageId) =>
        Effect.orElseSucceed(
          call((hub) => hub.ProgressDelay({ to: whereOf(route), messageId }), refuse),
          () => WHILE_DOWN_MS,
        ),
      show: (route, content, messageId) =>
        call((hub) => hub.ShowProgress({ to: whereOf(route), content, messageId }), later),
      // The hub removes it by itself when the link drops.
      remove: (route, messageId) =>
        membership.link()
          ? call((hub) => hub.RemoveProgress({ to: whereOf(route), messageId }), later)
          : Effect.void,
    },
    mark: (route, ids, state) =>
      signal((hub) => hub.Mark({ to: whereOf(route), messageIds: ids.slice(-100), state })),
    showWorking: (route, isWorking) =>
      Effect.suspend(() => {
        const to = whereOf(route)
        if (isWorking) working.set(JSON.stringify(to), to)
        else working.delete(JSON.stringify(to))
        return signal((hub) => hub.ShowWorking({ to, working: isWorking }))
      }),
    toast: (tapId, text) => signal((hub) => hub.Toast({ tapId, text: text.slice(0, 1000) })),
    link: (route, messageId) => {
      const place = membership.placeOf(route)
      return messageId ? place?.messageLink?.replace(String(ANY_MESSAGE), String(messageId)) : place?.link
    },
    groups: Effect.sync(() => membership.directory()?.groups ?? []),
    operatorPlace: Effect.sync(() => {
      const { operator } = membership.directory() ?? {}
      return operator && routes.find({ channel: CHANNEL, ...operator })
    }),
    createTopic: (chat, name) =>
      Effect.flatMap(
        call((hub) => hub.CreateTopic({ chat, name }), refuse),
        placeAt,
      ),
    findTopic: (chat, thread) =>
      Effect.flatMap(
        call((hub) => hub.FindTopic({ chat, thread }), refuse),
        placeAt,
      ),
    health: Effect.sync(() => {
      const hub = membership.directory()?.hub ?? membership.joined()?.dial?.target ?? "its hub"
      if (membership.link()) return { channel: CHANNEL, summary: `connected to ${hub}`, problems: [] }
      const why = membership.problem() ?? "c3 keeps trying."
      return {
        channel: CHANNEL,
        summary: "not connected",
        problems: [`This machine cannot reach ${hub}. ${why}`],
      }
    }),
  }

  const resume = Effect.suspend(() =>
    Effect.forEach(working.values(), (to) => signal((hub) => hub.ShowWorking({ to, working: true }))),
  )
  return { channel, call, resume }
})
