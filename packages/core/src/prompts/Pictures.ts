// Sends the local pictures that an agent's words point at, after the text and under the rules for outgoing files.
import { Context, Effect, Either, Layer } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import type { Outgoing } from "../outbound/OutgoingFiles.ts"
import { findPictures, keepPictures, type Picture, pictureIds } from "../outbound/PictureRepo.ts"
import { type Media, say } from "../ports/Content.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { logAbout, makeWorkers, type Next } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { FileApproval } from "./FileApproval.ts"

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const hooks = yield* Hooks
  const outbox = yield* Outbox
  const approval = yield* FileApproval

  /** Posts the pictures that may leave freely first. The rest stay in the row, for a second step that asks. */
  const step = Effect.fnUntraced(function* (id: number): Effect.fn.Return<Next> {
    const [row] = yield* findPictures(sql, id)
    if (!row) return "idle"
    const { route, author: from } = row
    yield* logAbout({ route, session: from.id })
    const problems: Array<string> = []
    const checked: Array<readonly [Picture, Outgoing]> = []
    for (const picture of row.pictures) {
      const file = yield* Effect.either(approval.check(picture.path, route, from))
      if (Either.isLeft(file)) problems.push(file.left.message)
      else checked.push([picture, file.right])
    }
    const free = checked.filter(([, { needsTap }]) => needsTap === undefined)
    const batch = free.length + problems.length > 0 ? free : checked
    const later = checked.filter((it) => !batch.includes(it)).map(([picture]) => picture)
    // The card has an owner of its own, so that it outlives the session, as the text does.
    const asker = { ...from, id: "pictures" }
    const files = batch.map(([, file]) => file)
    const allowed = yield* Effect.isSuccess(approval.confirm(files, route, asker, `${id}:${from.id}`))
    const media: Array<Media> = []
    for (const [{ kind, caption }, file] of allowed ? batch : []) {
      const source = yield* Effect.either(approval.keep(file, route))
      if (Either.isLeft(source)) problems.push(source.left.message)
      else media.push({ kind, caption, source: source.right })
    }
    const posts: Array<Effect.Effect<unknown>> = [keepPictures(sql, id, later)]
    const asAnswer = { priority: "answer", alert: false, byAgent: true } as const
    if (media.length > 0) posts.push(outbox.post(route, { spans: [], media }, asAnswer))
    const warning = say(`🖼 A picture was not sent. ${problems.join("\n")}`)
    if (problems.length > 0) posts.push(outbox.post(route, warning, { priority: "notice" }))
    yield* transaction(Effect.all(posts))
    return "again"
  })
  const workers = yield* makeWorkers("Sending pictures", step)
  yield* hooks.on("picturesQueued", ({ id }) => workers.wake(id))

  return {
    /** Sends the pictures that the last run left unsent. */
    recover: workers.wakeAll(pictureIds(sql)),
  }
})

export class Pictures extends Context.Tag("c3/core/Pictures")<
  Pictures,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Pictures, make)
}
