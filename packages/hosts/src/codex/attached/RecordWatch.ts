// Watches a thread's record on disk. c3 leaves an idle thread, so only this shows a change of mode or model at the desk.
import { Effect, Either } from "effect"
import { type FSWatcher, watch } from "node:fs"

export const makeRecordWatch = (changed: () => void) => {
  let watcher: FSWatcher | undefined
  const stop = (): void => {
    watcher?.close()
    watcher = undefined
  }
  return {
    start: (path: string | null | undefined): void => {
      if (path)
        watcher ??= Either.getOrUndefined(
          Either.try(() => watch(path, { persistent: false }, changed).on("error", stop)),
        )
    },
    stop: Effect.sync(stop),
  }
}
