// Posts what a member says. Its buttons get data of the hub's own, so that a tap on one can reach only that member.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox, POSTED_TWICE } from "@c3/core/outbound/Outbox"
import { Uploads } from "@c3/core/outbound/Uploads"
import { type ButtonTapped, SendFailed } from "@c3/core/ports/Channel"
import { bold, Content, type Media, prefaced } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { MAX_FRAME } from "@c3/ipc/wire/Frames"
import { Duration, Effect, Option, Schema, Struct } from "effect"
import { hash } from "node:crypto"
import { gather, MAX_FILE_BYTES } from "../link/Files.ts"
import type { MemberClient } from "../link/Rpcs.ts"
import type { Parcel, Posting, Where } from "../link/Wire.ts"
import { makeAllowance } from "./Allowance.ts"
import { makeDirectory } from "./Directory.ts"
import { makeLocks } from "./Locks.ts"
import { Members } from "./Members.ts"
import { postRepo, type PostRow } from "./PostRepo.ts"

const PREFIX = "c3:m:"
/** A message that is edited in place may have had many. The oldest stop working. */
const MAX_BUTTONS_KEPT = 2000
/** A member waits for each post to arrive, so an honest one has about three for each chat. */
const MAX_UNSENT = 20
/** A member that is told this often enough that the outcome is unknown lets its later posts pass. */
const DELIVERY_WAIT = Duration.minutes(1)
const MAX_POST_BYTES = 10 * MAX_FILE_BYTES
const BYTES_AN_HOUR = 2 * 1024 ** 3
/** What the smallest post or edit counts as, which allows 20,000 an hour. */
const LEAST_BYTES = BYTES_AN_HOUR / 20_000
/** A card passes every answer in its chat. Further ones wait their turn. */
const CARDS_AN_HOUR = 300

/** The post's id and the button's digest, in the data of a member's button. */
export const parseMemberButton = (data: string): readonly [post: number, digest: string] | undefined => {
  const [post, digest] = data.startsWith(PREFIX) ? data.slice(PREFIX.length).split(":") : []
  return digest === undefined ? undefined : [Number(post), digest]
}

const rejected = (message: string): SendFailed => new SendFailed({ kind: "rejected", message })
const later = (message: string): SendFailed => new SendFailed({ kind: "later", message })
const decodeContent = Schema.decodeUnknownOption(Schema.Union(Content, Schema.parseJson(Content)))

/** Leaves out what only the hub's own messages may do. */
export const fromMember = (content: Content, label?: string): Content =>
  Struct.omit(label === undefined ? content : prefaced(content, bold(label), "\n"), "unmasked", "buttons")

export const makeMemberPosts = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const members = yield* Members
  const outbox = yield* Outbox
  const channels = yield* Channels
  const uploads = yield* Uploads
  const routes = yield* Routes
  const directory = yield* makeDirectory
  const repo = postRepo(sql)
  yield* (yield* Hooks).on("housekeeping", () => repo.deleteOld)

  const spendBytes = makeAllowance(BYTES_AN_HOUR)
  const spendCard = makeAllowance(CARDS_AN_HOUR)
  const [oneUpload, oneLongText] = [makeLocks<string>(), makeLocks<string>()]

  const spend = (machine: string, bytes: number): Effect.Effect<void, SendFailed> =>
    Effect.flatMap(spendBytes(machine, bytes), (isLeft) =>
      isLeft ? Effect.void : later("This machine has sent the hub as much as it may in an hour."),
    )

  const fetch = (client: MemberClient, handle: string, limit: number): Effect.Effect<Buffer, SendFailed> =>
    Effect.mapError(
      gather(client.Upload({ handle }), limit, () => rejected("it is too big to pass between machines.")),
      (error) =>
        error._tag === "SendFailed" ? error : (error._tag === "Refusal" ? rejected : later)(error.message),
    )

  const contentOf = Effect.fnUntraced(function* (machine: string, client: MemberClient, { content }: Parcel) {
    yield* spend(machine, LEAST_BYTES)
    const given =
      typeof content === "string"
        ? (yield* oneLongText(machine, fetch(client, content, MAX_FRAME))).toString()
        : content
    const decoded = decodeContent(given)
    if (Option.isNone(decoded)) return yield* rejected("the hub cannot read it. Update c3 there.")
    yield* spendBytes(machine, JSON.stringify(decoded.value).length)
    return decoded.value
  })

  /** A member's `path` is never a path on the hub. */
  const copyFiles = Effect.fnUntraced(function* (
    machine: string,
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
      yield* spend(machine, LEAST_BYTES)
      const bytes = yield* fetch(client, offer.handle, Math.min(room, MAX_FILE_BYTES))
      yield* spendBytes(machine, bytes.length)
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
    const operator = (yield* members.mayPost(wanted.id, machine)) ? wanted : yield* channels.operatorRoute()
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
    const { key, version, to, parcel, replyTo, silent, byAgent } = posting
    const wanted = directory.find(to)
    if (!wanted)
      return yield* new SendFailed({ kind: "unreachable", reason: "deleted", message: "It is gone." })
    const keepUp = Effect.flatMap(isBehind(machine), (it) =>
      it ? later("The hub has too many of this machine's messages to send.") : Effect.void,
    )
    if (parcel.offers.length > 0) yield* keepUp
    const { route, label } = yield* destination(machine, wanted)
    const content = yield* contentOf(machine, client, parcel)
    // Files pass through memory, one at a time for each machine.
    const media = content.media?.length
      ? yield* oneUpload(machine, copyFiles(machine, client, parcel, content.media))
      : undefined
    const priority = posting.priority === "card" && !(yield* spendCard(machine)) ? "answer" : posting.priority
    const store = Effect.gen(function* () {
      // An earlier try, on a link that has dropped, may have got here meanwhile.
      const earlier = yield* repo.findByKey(machine, key)
      if (earlier) return earlier
      yield* keepUp
      const id = yield* repo.add(machine, key, { route: wanted.id, label, media, version })
      const options = { priority, byAgent, alert: !silent, replyTo: route === wanted ? replyTo : undefined }
      const { ids, last } = yield* outbox.post(
        route.id,
        yield* forHub({ id, label, media, buttons: {} }, content),
        options,
      )
      yield* repo.setRows(id, ids[0] ?? last, last)
      return { id, last_row: last, message_id: undefined, version }
    })
    return yield* transaction(store)
  })

  const revise = Effect.fnUntraced(function* (id: number, given: Content) {
    const post = yield* repo.get(id)
    if (!post) return
    const content = yield* forHub(post, given)
    if ((yield* outbox.stillStored([post.last_row])).length > 0) yield* outbox.revise(post.last_row, content)
    else if (post.message_id !== undefined && (yield* members.mayPost(post.route, post.machine)))
      yield* outbox.overwrite(post.route, post.message_id, content)
  }, transaction)

  return {
    /**
     * A send whose outcome was unknown may have left a copy of a member's message, which the member knows nothing of.
     * A tap gives away its id.
     */
    noteTap: Effect.fnUntraced(function* ({ data, channel, chat, messageId, sender }: ButtonTapped) {
      const [id, digest = ""] = parseMemberButton(data) ?? []
      const post = id !== undefined ? yield* repo.get(id) : undefined
      if (!post || !Object.hasOwn(post.buttons, digest)) return
      const sent = yield* outbox.sentAs(post.last_row)
      const route = sent?.route ?? routes.get(post.route)
      if (route.channel !== channel || route.chat !== chat) return
      const isOperator = sender.role === "operator"
      // The member must know the message by one id, whichever copy is tapped.
      if (post.message_id === undefined && (sent || isOperator))
        yield* repo.setMessageId(post.id, sent?.messageId ?? messageId)
      if (!isOperator || sent?.messageId === messageId) return
      yield* sent
        ? outbox.overwrite(route.id, messageId, POSTED_TWICE)
        : outbox.adopt(post.last_row, messageId)
    }),
    post: Effect.fnUntraced(function* (machine: string, client: MemberClient, posting: Posting) {
      const post = (yield* repo.findByKey(machine, posting.key)) ?? (yield* commit(machine, client, posting))
      if (post.version !== posting.version) {
        const given = yield* contentOf(machine, client, posting.parcel)
        yield* transaction(Effect.zipRight(revise(post.id, given), repo.setVersion(post.id, posting.version)))
      }
      if (post.message_id !== undefined) return post.message_id
      // The hub has told the chat of a message that it gave up on, and keeps it.
      const delivered = Effect.orElseSucceed(outbox.delivered(post.last_row), () => -post.id)
      const messageId = yield* Effect.timeoutFail(delivered, {
        duration: DELIVERY_WAIT,
        onTimeout: () => new SendFailed({ kind: "unknown", message: "The hub has yet to send it." }),
      })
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
      const post = route && (yield* repo.findByMessage(machine, route.id, messageId))
      if (!post) return yield* rejected("it is not one of this machine's messages.")
      yield* revise(post.id, yield* contentOf(machine, client, parcel))
    }),
  }
})
