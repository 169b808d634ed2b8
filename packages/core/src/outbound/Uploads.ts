import { safeName } from "@c3/util/FileNames"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { sweep } from "@c3/util/Sweep"
// The outbox's own copies of files.
import { Context, Duration, Effect, Layer } from "effect"
import { mkdir, rm, writeFile } from "node:fs/promises"
import { dirname, join, relative, sep } from "node:path"
import { Hooks } from "../runtime/Hooks.ts"
import { Paths } from "../runtime/Paths.ts"
import { Store } from "../store/Store.ts"
import { filterFile, maskedCopy } from "./secrets/FileFilter.ts"
import { mask } from "./secrets/Masking.ts"
import { Secrets } from "./secrets/Secrets.ts"

/** Long enough for the message that names a new copy to be committed. */
const UNCLAIMED = Duration.minutes(10)

/** The outbox's own copies of files, kept until their messages are sent. */
export class Uploads extends Context.Tag("c3/core/Uploads")<
  Uploads,
  {
    /**
     * For a file that c3 has made. Gives the path for `Media.source`, whose last part is the name that people see.
     * Text passes the filter for secrets.
     */
    readonly keep: (name: string, bytes: Uint8Array) => Effect.Effect<string, Refusal>
    /** For a file that `FileKeeper` has let out, which must arrive as it is. */
    readonly keepExact: (name: string, bytes: Uint8Array) => Effect.Effect<string, Refusal>
  }
>() {
  static readonly layer = Layer.effect(
    Uploads,
    Effect.gen(function* () {
      const { sql } = yield* Store
      const folder = join((yield* Paths).state, "uploads")

      const hooks = yield* Hooks
      const { rules } = yield* Secrets
      const idOf = (path: string): string => relative(folder, path).split(sep)[0] as string

      /** A message that was given up, or that an operator can unmask, keeps its files for as long as its row stays. */
      const inUse = Effect.map(
        sql<{ path: string }>`
          select value as path from outbox, json_each(files) where files is not null and message_id is null
          union all select value ->> '$.source.path' from outbox, json_each(unmasked, '$.media')
          where unmasked is not null`,
        (rows) => new Set(rows.map(({ path }) => idOf(path))),
      )

      yield* hooks.on(
        "filesSent",
        Effect.fnUntraced(function* ({ paths }) {
          const used = yield* inUse
          for (const path of paths)
            if (path.startsWith(folder + sep) && !used.has(idOf(path)))
              yield* Effect.promise(() => rm(join(folder, idOf(path)), { recursive: true, force: true }))
        }),
      )
      yield* hooks.on("housekeeping", () =>
        Effect.flatMap(inUse, (used) => sweep(folder, { maxAge: UNCLAIMED, inUse: (id) => used.has(id) })),
      )

      const write = (path: string, content: Uint8Array): Effect.Effect<string, Refusal> =>
        Effect.tryPromise({
          try: async () => {
            await mkdir(dirname(path), { recursive: true, mode: 0o700 })
            await writeFile(path, content, { mode: 0o600, flush: true })
            return path
          },
          catch: (error) => refuse(`c3 cannot keep a copy of the file: ${(error as Error).message}`),
        })
      const newPath = (name: string): string => join(folder, randomId(), safeName(mask(name, rules(true))))

      return Uploads.of({
        keep: Effect.fnUntraced(function* (name, bytes) {
          const whole = yield* filterFile(bytes, rules(false))
          const path = yield* write(newPath(name), whole ?? bytes)
          const masked = yield* filterFile(bytes, rules(true))
          if (masked && !whole?.equals(masked)) yield* write(maskedCopy(path), masked)
          return path
        }),
        keepExact: (name, bytes) => write(newPath(name), bytes),
      })
    }),
  )
}
