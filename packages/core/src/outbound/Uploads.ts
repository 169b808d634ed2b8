// The outbox's own copies of files, kept until their messages are sent.
import { safeName } from "@c3/util/FileNames"
import { removePath, tryFilesAsync, writePrivate } from "@c3/util/Files"
import { randomId } from "@c3/util/RandomId"
import type { Refusal } from "@c3/util/Refusal"
import { sweep } from "@c3/util/Sweep"
import { Context, Duration, Effect, Layer } from "effect"
import { join, relative, sep } from "node:path"
import { Hooks } from "../runtime/Hooks.ts"
import { Paths } from "../runtime/Paths.ts"
import { Store } from "../store/Store.ts"
import { filesInUse } from "./OutboxRepo.ts"
import { filterFile, maskedCopy } from "./secrets/FileFilter.ts"
import { mask } from "./secrets/Masking.ts"
import { Secrets } from "./secrets/Secrets.ts"

/** Long enough for the message that names a new copy to be committed. */
const UNCLAIMED = Duration.minutes(10)

const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const folder = join((yield* Paths).state, "uploads")

  const hooks = yield* Hooks
  const { rules } = yield* Secrets
  const idOf = (path: string): string => relative(folder, path).split(sep)[0] as string

  const inUse = Effect.map(filesInUse(sql), (paths) => new Set(paths.map(idOf)))
  yield* hooks.on("housekeeping", () =>
    Effect.flatMap(inUse, (used) => sweep(folder, { maxAge: UNCLAIMED, inUse: (id) => used.has(id) })),
  )

  const write = (path: string, content: Uint8Array): Effect.Effect<string, Refusal> =>
    Effect.as(
      tryFilesAsync("keep a copy of the file", () => writePrivate(path, content)),
      path,
    )
  const newPath = (name: string): string => join(folder, randomId(), safeName(mask(name, rules(true))))

  return {
    /** Removes these copies of a message that has been sent, unless another still needs them. */
    release: Effect.fnUntraced(function* (paths: ReadonlyArray<string>) {
      const used = yield* inUse
      for (const path of paths)
        // Housekeeping removes what this cannot.
        if (path.startsWith(folder + sep) && !used.has(idOf(path)))
          yield* Effect.ignoreLogged(removePath(join(folder, idOf(path))))
    }),
    /**
     * For a file that c3 has made. Returns the path for `Media.source`, whose last part is the name that people see.
     * Text passes the filter for secrets.
     */
    keep: Effect.fnUntraced(function* (name: string, bytes: Uint8Array) {
      const whole = yield* filterFile(bytes, rules(false))
      const path = yield* write(newPath(name), whole ?? bytes)
      const masked = yield* filterFile(bytes, rules(true))
      if (masked && !whole?.equals(masked)) yield* write(maskedCopy(path), masked)
      return path
    }),
    /** For a file that `FileApproval` has allowed, which must arrive as it is. */
    keepExact: (name: string, bytes: Uint8Array) => write(newPath(name), bytes),
  }
})

export class Uploads extends Context.Tag("c3/core/Uploads")<Uploads, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Uploads, make)
}
