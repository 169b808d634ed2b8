import { expect, it } from "@effect/vitest"
import { Effect, Exit, Logger, Schema } from "effect"
import { BooleanColumn, JsonColumn, OptionalColumn, rowsOf } from "./Rows.ts"

const notes = rowsOf(
  "notes",
  Schema.Struct({
    id: Schema.Number,
    done: BooleanColumn,
    body: OptionalColumn(JsonColumn(Schema.Struct({ words: Schema.Number }))),
  }),
)

it.effect("decodes flags, nulls and JSON", () =>
  Effect.gen(function* () {
    const stored = [
      { id: 1, done: 1, body: '{"words":3}' },
      { id: 2, done: 0, body: null },
    ]
    expect(yield* notes.all(Effect.succeed(stored))).toStrictEqual([
      { id: 1, done: true, body: { words: 3 } },
      { id: 2, done: false, body: undefined },
    ])
    expect(yield* notes.first(Effect.succeed([]))).toBeUndefined()
    expect(Exit.isFailure(yield* Effect.exit(notes.one(Effect.succeed([]))))).toBe(true)
  }),
)

it.effect("leaves out a bad row, hands it over, and logs none of its text", () =>
  Effect.gen(function* () {
    const [log, bad] = [[], []]
    const stored = [
      { id: 1, done: 0, body: '{"words":"private"}' },
      { id: 2, done: 0, body: "private {" },
      { id: 3, done: 0, body: null },
    ]
    const rows = yield* notes
      .all(Effect.succeed(stored), ({ id }) => Effect.sync(() => bad.push(id)))
      .pipe(
        Effect.provide(
          Logger.replace(
            Logger.defaultLogger,
            Logger.make(({ message }) => log.push(...message)),
          ),
        ),
      )
    expect([rows.map(({ id }) => id), bad]).toEqual([[3], [1, 2]])
    expect(log).toEqual([expect.stringContaining("body.words"), expect.stringContaining("notes")])
    expect(log.join()).not.toContain("private")
  }),
)
