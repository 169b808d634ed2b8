// Takes a session's files into the outbox, under the rules for what may leave the machine.
import { refuse } from "@c3/util/Refusal"
import { isSecretFile } from "@c3/util/SecretFiles"
import { count } from "@c3/util/Text"
import { Context, Effect, Layer } from "effect"
import { Channels } from "../outbound/Channels.ts"
import type { Author } from "../outbound/Outbox.ts"
import { checkOutgoing, type Outgoing, readOutgoing, surroundings } from "../outbound/OutgoingFiles.ts"
import { secretIn } from "../outbound/secrets/FileFilter.ts"
import { Secrets } from "../outbound/secrets/Secrets.ts"
import { Uploads } from "../outbound/Uploads.ts"
import type { RouteId } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { Paths } from "../runtime/Paths.ts"
import { Prompts } from "./Prompts.ts"

const HOLDS_KEY = "it holds what looks like a key or a password"

const make = Effect.gen(function* () {
  const paths = yield* Paths
  const prompts = yield* Prompts
  const uploads = yield* Uploads
  const channels = yield* Channels
  const routes = yield* Routes
  const { rules } = yield* Secrets

  /** A mask would spoil a file unseen, so a file leaves whole or not at all. */
  const read = Effect.fnUntraced(function* (file: Outgoing, route: RouteId) {
    const bytes = yield* readOutgoing(file)
    const secret = yield* secretIn(bytes, rules(!channels.of(routes.get(route)).isPrivate))
    if (secret === "own")
      return yield* refuse(
        `${file.path} holds one of c3's own secrets, which are never sent. Send a copy without it.`,
      )
    return { bytes, holdsKey: secret === "key" }
  })

  const check = Effect.fnUntraced(function* (path: string, route: RouteId, from: Author) {
    const file = yield* checkOutgoing(path, surroundings(paths, from.cwd))
    const reasons = [
      file.needsTap ?? (isSecretFile(file.path) ? "its name is that of a secret file" : undefined),
      (yield* read(file, route)).holdsKey ? HOLDS_KEY : undefined,
    ]
    return { ...file, needsTap: reasons.filter(Boolean).join("; ") || undefined }
  })

  /** Asks an operator about those files that need it. `key` names the card across restarts. */
  const confirm = (files: ReadonlyArray<Outgoing>, route: RouteId, from: Author, key: string) => {
    const guarded = files.filter(({ needsTap }) => needsTap !== undefined)
    if (guarded.length === 0) return Effect.void
    const title = `Send ${count(guarded.length, "file")} from ${from.label} to this chat?`
    // Quoted, so that a line break in a name cannot pass for more of the card.
    const detail = guarded
      .map(
        ({ path, stats, needsTap }) =>
          `${JSON.stringify(path)}\n${count(Number(stats.size), "byte")}; ${needsTap}`,
      )
      .join("\n\n")
    const otherwise = "Nothing was sent: no operator allowed that file to leave the machine."
    return prompts.confirm({ session: { info: from }, key }, { route, title, detail, otherwise })
  }

  const keep = Effect.fnUntraced(function* (file: Outgoing, route: RouteId) {
    const { bytes, holdsKey } = yield* read(file, route)
    if (holdsKey && !file.needsTap?.includes(HOLDS_KEY))
      return yield* refuse(`${file.path} changed after it was checked, so nothing was sent. Try again.`)
    return { path: yield* uploads.keepExact(file.name, bytes) }
  })

  return { check, confirm, keep }
})

/** Call `check` for each file, `confirm` for all of them, and then `keep` for each. */
export class FileApproval extends Context.Tag("c3/core/FileApproval")<
  FileApproval,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(FileApproval, make)
}
