import { Outbox } from "@c3/core/outbound/Outbox"
import type { Button } from "@c3/core/ports/Content"
import { commandButton } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths, undoFolder } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { statOf } from "@c3/util/Trees"
import { Context, Duration, Effect, Layer } from "effect"
import { readdir, rm } from "node:fs/promises"
import { join } from "node:path"
import { type EditedFile, type EditRecorder, makeEditRecorder } from "./EditRecorder.ts"

export const UNDOABLE_TURNS = 10
/** A copy that nothing names yet may be on its way into a checkpoint. */
const SWEEP_GRACE = Duration.hours(1)

export interface Checkpoint {
  readonly id: number
  readonly route: number
  readonly conversation: string
  /** What changed the files: a `turn`, or an `undo`. `left` holds those that an Undo did not touch. */
  readonly kind: "turn" | "undo" | "left"
  /** Empty for a turn of c3 0.1.0, which kept no copies. */
  readonly files: ReadonlyArray<EditedFile>
}

const subjectOf = (id: number): string => `checkpoint:${id}`

export const undoButton = (text: string, id: number): Button =>
  commandButton(text, `/undo ${id}`, { subject: subjectOf(id), version: "1" })

/** Each route's latest changes to files that can be undone. A checkpoint's button goes with it. */
export class Checkpoints extends Context.Tag("c3/agents/Checkpoints")<
  Checkpoints,
  {
    readonly recorder: (cwd: string) => EditRecorder
    readonly add: (checkpoint: Omit<Checkpoint, "id">) => Effect.Effect<number>
    /** Newest first. */
    readonly list: (route: number) => Effect.Effect<ReadonlyArray<Checkpoint>>
    readonly remove: (id: number) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    Checkpoints,
    Effect.gen(function* () {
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
          const rows = yield* sql<{ copy: string | null }>`
            select value ->> '$.before.copy' as copy from agent_checkpoints, json_each(files)`
          const named = new Set(rows.map(({ copy }) => copy))
          const sweep = async (): Promise<void> => {
            for (const name of await readdir(folder)) {
              if (named.has(name) || inUse.has(name)) continue
              const age = Date.now() - ((await statOf(join(folder, name)))?.ctimeMs ?? 0)
              if (age > Duration.toMillis(SWEEP_GRACE)) await rm(join(folder, name), { force: true })
            }
          }
          yield* Effect.forkDaemon(Effect.ignore(Effect.tryPromise(sweep)))
        }),
      )

      return Checkpoints.of({
        recorder: (cwd) => makeEditRecorder(folder, cwd, inUse),
        add: Effect.fnUntraced(function* ({ route, conversation, kind, files }) {
          const [row] = yield* sql<{ id: number }>`
            insert into agent_checkpoints (route, conversation, kind, files)
            values (${route}, ${conversation}, ${kind}, ${JSON.stringify(files)}) returning id`
          const older = yield* sql<{ id: number }>`
            select id from agent_checkpoints where route = ${route} and kind = ${kind}
            order by id desc limit -1 offset ${UNDOABLE_TURNS}`
          for (const { id } of older) yield* remove(id)
          return row?.id as number
        }, transaction),
        list: (route) =>
          Effect.map(
            sql<Omit<Checkpoint, "files"> & { files: string }>`
              select id, route, conversation, kind, files from agent_checkpoints where route = ${route} order by id desc`,
            (rows) => rows.map((row) => ({ ...row, files: JSON.parse(row.files) as Checkpoint["files"] })),
          ),
        remove,
      })
    }),
  )
}
