import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Effect } from "effect"
import { Import } from "./Api.ts"
import { applyImport } from "./Apply.ts"

/** A running broker does the import itself, since only one process may write the database. */
export const serveImport = Effect.gen(function* () {
  const services = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof applyImport>>>()
  yield* (yield* Endpoints).serve(Import, (request) => Effect.provide(applyImport(request), services))
})
