import { safeName } from "@c3/util/FileNames"
// Sends the local pictures that an agent's words point at, after the text and under the rules for outgoing files.
import { Context, Effect, Either, Layer } from "effect"
import { basename } from "node:path"
import { type Author, Outbox } from "../outbound/Outbox.ts"
import type { Outgoing } from "../outbound/OutgoingFiles.ts"
import { type Media, say } from "../ports/Content.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { idsOf } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { makeFileApproval } from "./FileApproval.ts"
import { type Picture, picturesIn } from "./PictureLinks.ts"

/** Two albums. Any further ones stay paths in the text. */
const MAX_PICTURES = 20

interface Row {
  readonly route: number
  readonly author: string
  readonly pictures: string
}

export class Pictures extends Context.Tag("c3/core/Pictures")<
  Pictures,
  {
    /** Sends the pictures that the last run left unsent. */
    readonly recover: Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    Pictures,
    Effect.suspend(() => makePictures()),
  )
}

const makePictures = Effect.fnUntraced(function* () {
  const { sql, transaction } = yield* Store
  const hooks = yield* Hooks
  const outbox = yield* Outbox
  const approval = yield* makeFileApproval

  /** Posts the pictures that may leave freely first. The rest stay in the row, for a second step that asks. */
  const step = Effect.fnUntraced(function* (id: number): Effect.fn.Return<Next> {
    const [row] = yield* sql<Row>`select * from pictures where id = ${id}`
    if (!row) return "idle"
    const { route } = row
    const from = JSON.parse(row.author) as Author
    const problems: Array<string> = []
    const checked: Array<readonly [Picture, Outgoing]> = []
    for (const picture of JSON.parse(row.pictures) as ReadonlyArray<Picture>) {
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
    yield* transaction(
      Effect.gen(function* () {
        if (media.length > 0)
          yield* outbox.post(
            route,
            { spans: [], media },
            { priority: "answer", alert: false, byAgent: true, from },
          )
        if (problems.length > 0)
          yield* outbox.post(route, say(`🖼 A picture was not sent. ${problems.join("\n")}`), {
            priority: "notice",
          })
        yield* later.length > 0
          ? sql`update pictures set pictures = ${JSON.stringify(later)} where id = ${id}`
          : sql`delete from pictures where id = ${id}`
      }),
    )
    return "again"
  })
  const workers = yield* makeWorkers("Sending pictures", step)

  yield* hooks.on(
    "sessionPosted",
    Effect.fnUntraced(function* ({ from: { id, label, cwd, subject }, route, content }) {
      const attached = content.media?.flatMap(({ source }) => ("path" in source ? basename(source.path) : []))
      const markdown = content.spans.flatMap(({ style, text }) => (style === "markdown" ? text : []))
      const pictures = picturesIn(markdown.join("\n"), MAX_PICTURES).filter(
        ({ path }) => !attached?.includes(safeName(basename(path))),
      )
      if (pictures.length === 0) return
      const rows = yield* sql<{ id: number }>`
        insert into pictures (route, author, pictures)
        values (${route}, ${JSON.stringify({ id, label, cwd, subject })}, ${JSON.stringify(pictures)}) returning id`
      for (const row of rows) yield* workers.wake(row.id)
    }),
  )
  return Pictures.of({
    recover: Effect.flatMap(
      idsOf(sql`select id from pictures`),
      Effect.forEach(workers.wake, { discard: true }),
    ),
  })
})
