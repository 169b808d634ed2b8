// Imports with no broker. It builds only the inbox, so no held message is announced or downloaded before the next start.
import { holdLock } from "@c3/client/Lock"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Preparation, type Preparer } from "@c3/core/inbound/Preparation"
import type { Attachment } from "@c3/core/ports/Message"
import { Routes } from "@c3/core/routes/Routes"
import { allTables } from "@c3/core/runtime/Feature"
import { Hooks } from "@c3/core/runtime/Hooks"
import { databaseFile, Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { Duration, Effect, Layer } from "effect"
import { existsSync } from "node:fs"
import type { ImportRequest } from "./Api.ts"
import { applyImport } from "./Apply.ts"

/** Only marks a row as pending. Nothing prepares rows here; the next broker gives each to its real preparer. */
const marking = (placeholder: string, matches: (attachment: Attachment) => boolean): Preparer => ({
  name: "import",
  placeholder,
  wants: ({ attachments = [] }) => attachments.some((it) => matches(it) && !it.path && !it.problem),
  prepare: () => Effect.never,
})

const markPending = Effect.gen(function* () {
  const { register } = yield* Preparation
  yield* register(marking("[downloading]", () => true))
  const voice = marking("[transcribing]", ({ kind }) => kind === "voice")
  yield* register({ ...voice, passAfter: Duration.seconds(10) })
})

export const importOffline = Effect.fnUntraced(function* (request: ImportRequest) {
  const paths = yield* Paths
  const leaveNoTrace = request.dryRun && !existsSync(databaseFile(paths))
  if (!leaveNoTrace) yield* holdLock(paths)
  const storage = InboxRepo.layer.pipe(
    Layer.provideMerge(Routes.layer),
    Layer.provideMerge(Store.layer(leaveNoTrace ? ":memory:" : databaseFile(paths), yield* allTables)),
    Layer.provideMerge(Layer.mergeAll(Hooks.layer, Preparation.layer)),
  )
  return yield* Effect.provide(Effect.zipRight(markPending, applyImport(request)), storage)
}, Effect.scoped)
