// Each route's latest changes to files that can be undone. Removing a checkpoint removes its button.
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Button } from "@c3/core/ports/Content"
import { RouteId } from "@c3/core/ports/Route"
import { commandButton } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths, undoFolder } from "@c3/core/runtime/Paths"
import { hasRows, idsOf, JsonColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"
import { EditedFile, sweepCopies } from "../undo/Copies.ts"
import { makeEditRecorder } from "../undo/EditRecorder.ts"

export const UNDOABLE_TURNS = 10

const Checkpoint = Schema.Struct({
  id: Schema.Number,
  route: RouteId,
  conversation: Schema.String,
  /** What changed the files: a `turn`, or an `undo`. `left` holds those that an Undo did not touch. */
  kind: Schema.Literal("turn", "undo", "left"),
  /** Empty for a turn of c3 0.1.0, which kept no copies. */
  files: JsonColumn(Schema.Array(EditedFile)),
})
export type Checkpoint = typeof Checkpoint.Type

const rows = rowsOf("agent_checkpoints", Checkpoint)

const subjectOf = (id: number): string => `checkpoint:${id}`

export const undoButton = (text: string, id: number): Button =>
  commandButton(text, `/undo ${id}`, { subject: subjectOf(id), version: "1" })

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const outbox = yield* Outbox
  const folder = undoFolder(yield* Paths)
  const inUse = new Set<string>()

  const remove = Effect.fnUntraced(function* (id: number) {
    yield* sql`delete from agent_checkpoints where id = ${id}`
    yield* outbox.retireButtons(subjectOf(id))
  }, transaction)

  yield* (yield* Hooks).on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      const all = yield* rows.all(sql`select * from agent_checkpoints`)
      const named = new Set(all.flatMap(({ files }) => files.map(({ before }) => before.copy)))
      const sweep = Effect.tryPromise(() => sweepCopies(folder, (name) => named.has(name) || inUse.has(name)))
      yield* Effect.forkDaemon(Effect.ignore(sweep))
    }),
  )

  return {
    recorder: (cwd: string) => makeEditRecorder(folder, cwd, inUse),
    /** Returns its id. */
    add: Effect.fnUntraced(function* ({ route, conversation, kind, files }: Omit<Checkpoint, "id">) {
      const added = yield* rows.one(sql`
        insert into agent_checkpoints (route, conversation, kind, files)
        values (${route}, ${conversation}, ${kind}, ${JSON.stringify(files)}) returning *`)
      const older = yield* idsOf(sql`
        select id from agent_checkpoints where route = ${route} and kind = ${kind}
        order by id desc limit -1 offset ${UNDOABLE_TURNS}`)
      yield* Effect.forEach(older, remove)
      return added.id
    }, transaction),
    /** Returns false if it is gone. */
    setFiles: (id: number, files: Checkpoint["files"]) =>
      hasRows(
        sql`update agent_checkpoints set files = ${JSON.stringify(files)} where id = ${id} returning id`,
      ),
    /** Newest first. */
    list: (route: RouteId) =>
      rows.all(sql`select * from agent_checkpoints where route = ${route} order by id desc`),
    remove,
  }
})

export class CheckpointRepo extends Context.Tag("c3/agents/CheckpointRepo")<
  CheckpointRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(CheckpointRepo, make)
}
