// Reads Claude Code's `sessions/<pid>.json`. The file is internal, so every use of it must allow for its absence.
// It is the one sign of an open dialog that needs neither the mod nor a hook.
import { Effect, Option, Queue, Schema, type Scope } from "effect"
import { readFileSync, watch } from "node:fs"
import { basename, dirname } from "node:path"
import { decoder } from "../../shared/Decoder.ts"

export const Status = Schema.Struct({
  sessionId: Schema.String,
  /** `busy`, `waiting`, `idle`, or `shell` when only a background command runs. */
  status: Schema.String,
  waitingFor: Schema.optional(Schema.String),
  statusUpdatedAt: Schema.Number,
})
export type Status = typeof Status.Type

const decode = decoder(Schema.parseJson(Status))
const readFile = Option.liftThrowable((path: string) => readFileSync(path, "utf8"))

export const readStatus = (path: string): Status | undefined => decode(Option.getOrUndefined(readFile(path)))

export const isIdle = ({ status }: Status): boolean => status === "idle" || status === "shell"

/** Runs `changed` now and after each change. A burst of changes may bring one run. */
export const watchStatus = Effect.fnUntraced(function* (
  path: string,
  changed: Effect.Effect<void>,
): Effect.fn.Return<void, never, Scope.Scope> {
  const wakes = yield* Queue.sliding<void>(1)
  // The folder is watched, because the file may be replaced.
  const start = () =>
    watch(dirname(path), (_, name) => {
      if (name === basename(path)) wakes.unsafeOffer(undefined)
    }).on("error", () => {})
  yield* Effect.ignore(
    Effect.acquireRelease(Effect.try(start), (watcher) => Effect.sync(() => watcher.close())),
  )
  yield* Effect.forkScoped(Effect.forever(Effect.zipRight(changed, Queue.take(wakes))))
})
