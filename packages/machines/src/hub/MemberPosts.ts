// Posts what a member says. Its buttons get data of the hub's own, so that a tap on one can reach only that member.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { Uploads } from "@c3/core/outbound/Uploads"
import { SendFailed } from "@c3/core/ports/Channel"
import { bold, Content, type Media, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { Effect, Option, Schema, Struct } from "effect"
import { hash } from "node:crypto"
import { gather, MAX_FILE_BYTES } from "../link/Files.ts"
import type { MemberClient } from "../link/Rpcs.ts"
import type { Parcel, Posting, Where } from "../link/Wire.ts"
import { makeDirectory } from "./Directory.ts"
import { Members } from "./Members.ts"
import { postRepo, type PostRow } from "./PostRepo.ts"

const PREFIX = "c3:m:"
/** A message that is edited in place may have had many. The oldest stop working. */
const MAX_BUTTONS_KEPT = 2000
const MAX_UNSENT = 200
const MAX_POST_BYTES = 10 * MAX_FILE_BYTES

/** The post's id and the button's digest, in the data of a member's button. */
export const parseMemberButton = (data: string): readonly [post: number, digest: string] | undefined => {
  const [post, digest] = data.startsWith(PREFIX) ? data.slice(PREFIX.length).split(":") : []
  return digest === undefined ? undefined : [Number(post), digest]
}

const rejected = (message: string): SendFailed => new SendFailed({ kind: "rejected", message })
const later = (message: string): SendFailed => new SendFailed({ kind: "later", message })
const decodeContent = Schema.decodeUnknownOption(Schema.parseJson(Content))

/** Leaves out what only the hub's own messages may do. */
export const fromMember = (content: Content, label?: string): Content => ({
  ...Struct.omit(content, "unmasked", "buttons"),
  spans: label === undefined ? content.spans : [...say(bold(label), "\n").spans, ...content.spans],
})

export const makeMemberPosts = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const members = yield* Members
  const outbox = yield* Outbox
  const channels = yield* Channels
  const uploads = yield* Uploads
  const directory = yield* makeDirectory
  const repo = postRepo(sql)
  yield* (yield* Hooks).on("housekeeping", () => repo.deleteOld)

  const mayPost = (machine: string, { id }: Route): Effect.Effect<boolean> =>
    members.holderOf(id) === machine ? Effect.succeed(true) : members.wasAsked(id, machine)

  const fetch = (client: MemberClient, handle: string, limit: number): Effect.Effect<Buffer, SendFailed> =>
    Effect.mapError(
      gather(client.Upload({ handle }), limit, () => rejected("it is too big to pass between machines.")),
      (error) =>
        error._tag === "SendFailed" ? error : (error._tag === "Refusal" ? rejected : later)(error.message),
    )

  const contentOf = Effect.fnUntraced(function* (client: MemberClient, { content }: Parcel) {
    if (typeof content !== "string") return content
    const decoded = decodeContent((yield* fetch(client, content, MAX_FILE_BYTES)).toString())
    return Option.isSome(decoded)
      ? decoded.value
      : yield* rejected("the hub cannot read it. Update c3 there.")
  })

  /** A member's `path` is never a path on the hub. */
  const copyFiles = Effect.fnUntraced(function* (
    client: MemberClient,
    { offers }: Parcel,
    media: ReadonlyArray<Media>,
  ) {
    const copies: Array<Media> = []
    let room = MAX_POST_BYTES
    for (const item of media) {
      const { source } = item
      if (!("path" in source)) {
        copies.push({ ...item, source: { url: source.url } })
        continue
      }
      const offer = offers.find(({ handle }) => handle === source.path)
      if (!offer) return yield* rejected("its file did not come with it.")
      const bytes = yield* fetch(client, offer.handle, Math.min(room, MAX_FILE_BYTES))
      room -= Math.max(bytes.length, MAX_POST_BYTES / 100)
      const keeping = (offer.isFiltered ? uploads.keep : uploads.keepExact)(offer.name, bytes)
      copies.push({
        ...item,
        source: { path: yield* Effect.mapError(keeping, ({ message }) => later(message)) },
      })
    }
    return copies
  })

  const forHub = Effect.fnUntraced(function* (
    post: Pick<PostRow, "id" | "label" | "media" | "buttons">,
    given: Content,
  ) {
    const known = new Map(Object.entries(post.buttons))
    const buttons = given.buttons?.map((row) =>
      row.map((button) => {
        const digest = `b${hash("sha256", button.data, "base64url").slice(0, 12)}`
        known.delete(digest)
        known.set(digest, button.data.slice(0, 200))
        return { ...Struct.omit(button, "shows"), data: `${PREFIX}${post.id}:${digest}` }
      }),
    )
    if (buttons?.length)
      yield* repo.setButtons(post.id, Object.fromEntries([...known].slice(-MAX_BUTTONS_KEPT)))
    return { ...fromMember(given, post.label), media: post.media ?? [], ...(buttons && { buttons }) }
  })

  /** What a member may not post where it asks goes to the operator, so that nothing is lost. */
  const destination = Effect.fnUntraced(function* (machine: string, wanted: Route) {
    if (members.holderOf(wanted.id) === machine) return { route: wanted, label: undefined }
    const operator = (yield* mayPost(machine, wanted)) ? wanted : yield* channels.operatorRoute()
    if (!operator) return yield* later("No operator is paired on the hub.")
    const isAsked = operator.id === wanted.id
    return { route: operator, label: isAsked ? `🖥 ${machine}` : `🖥 ${machine}, for ${wanted.name}` }
  })

  const isBehind = Effect.fnUntraced(function* (machine: string) {
    const rows = yield* repo.unconfirmed(machine)
    if (rows.length < MAX_UNSENT) return false
    const stored = yield* outbox.stillStored(rows)
    return (
      (yield* Effect.filter(stored, (id) => Effect.map(outbox.sentAs(id), (sent) => !sent))).length >=
      MAX_UNSENT
    )
  })

  const commit = Effect.fnUntraced(function* (machine: string, client: MemberClient, posting: Posting) {
    const { key, to, parcel, priority, replyTo, silent, byAgent } = posting
    const wanted = directory.find(to)
    if (!wanted)
      return yield* new SendFailed({ kind: "unreachable", reason: "deleted", message: "It is gone." })
    if (yield* isBehind(machine))
      return yield* later("The hub has too many of this machine's messages to send.")
    const { route, label } = yield* destination(machine, wanted)
    const content = yield* contentOf(client, parcel)
    const media = content.media && (yield* copyFiles(client, parcel, content.media))
    const store = Effect.gen(function* () {
      // An earlier try, on a link that has dropped, may have got here meanwhile.
      const earlier = yield* repo.findByKey(machine, key)
      if (earlier) return earlier
      const id = yield* repo.add(machine, key, { route: wanted.id, label, media })
      const options = { priority, byAgent, alert: !silent, replyTo: route === wanted ? replyTo : undefined }
      const { ids, last } = yield* outbox.post(
        route.id,
        yield* forHub({ id, label, media, buttons: {} }, content),
        options,
      )
      yield* repo.setRows(id, ids[0] ?? last, last)
      return { id, last_row: last, message_id: undefined }
    })
    return yield* transaction(store)
  })

  return {
    mayPost,
    post: Effect.fnUntraced(function* (machine: string, client: MemberClient, posting: Posting) {
      const post = (yield* repo.findByKey(machine, posting.key)) ?? (yield* commit(machine, client, posting))
      if (post.message_id !== undefined) return post.message_id
      // The hub has told the chat of a message that it gave up on, and keeps it.
      const messageId = yield* Effect.orElseSucceed(outbox.delivered(post.last_row), () => -post.id)
      yield* repo.setMessageId(post.id, messageId)
      return messageId
    }),
    edit: Effect.fnUntraced(function* (
      machine: string,
      client: MemberClient,
      to: Where,
      messageId: number,
      parcel: Parcel,
    ) {
      const route = directory.find(to)
      const find = Effect.suspend(() =>
        route ? repo.findByMessage(machine, route.id, messageId) : Effect.succeed(undefined),
      )
      if (!route || !(yield* find)) return yield* rejected("it is not one of this machine's messages.")
      const given = yield* contentOf(client, parcel)
      const revise = Effect.gen(function* () {
        const post = yield* find
        if (!post) return
        const content = yield* forHub(post, given)
        if ((yield* outbox.stillStored([post.last_row])).length > 0)
          yield* outbox.revise(post.last_row, content)
        else if (yield* mayPost(machine, route)) yield* outbox.overwrite(route.id, messageId, content)
      })
      yield* transaction(revise)
    }),
  }
})
