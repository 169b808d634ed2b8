// File operations that fail with a Refusal. They do not use @effect/platform's FileSystem, which is only
// asynchronous, so two fibers could interleave their reading and rewriting of one file.
import { Effect, type Scope } from "effect"
import { existsSync, readFileSync, rmSync, statSync } from "node:fs"
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { type JsonObject, parseJsonObject, readText, writeText } from "./JsonFile.ts"
import { randomId } from "./RandomId.ts"
import { refuse, type Refusal } from "./Refusal.ts"

const cannot = (what: string) => (error: unknown) => refuse(`Cannot ${what}: ${(error as Error).message}`)

/** Runs calls of `node:fs`. `what` completes the sentence "Cannot …". */
export const tryFiles = <A>(what: string, action: () => A): Effect.Effect<A, Refusal> =>
  Effect.try({ try: action, catch: cannot(what) })

/** Like `tryFiles`, for `node:fs/promises`. */
export const tryFilesAsync = <A>(what: string, action: () => Promise<A>): Effect.Effect<A, Refusal> =>
  Effect.tryPromise({ try: action, catch: cannot(what) })

/** A private folder that is removed when the scope closes. */
export const temporaryFolder = (
  prefix: string,
  parent?: string,
): Effect.Effect<string, Refusal, Scope.Scope> =>
  Effect.acquireRelease(
    tryFilesAsync("make a temporary folder", () => mkdtemp(join(parent ?? tmpdir(), prefix))),
    (path) => Effect.promise(() => rm(path, { recursive: true, force: true, maxRetries: 3 })),
  )

/** Reads another program's settings. A file that is missing or broken counts as empty. */
export const peekJson = (path: string): Effect.Effect<JsonObject> =>
  readText(path).pipe(
    Effect.flatMap((text) => parseJsonObject(path, text ?? "")),
    Effect.orElseSucceed(() => ({})),
  )

/** Replaces the text of a person's file, which keeps its mode and its byte order mark. */
export const rewriteFile = Effect.fnUntraced(function* (path: string, text: string) {
  if (!existsSync(path)) return yield* writeText(path, text)
  const [old, { mode }] = yield* tryFiles(
    `read ${path}`,
    () => [readFileSync(path, "utf8"), statSync(path)] as const,
  )
  yield* writeText(path, old.startsWith("\uFEFF") ? `\uFEFF${text}` : text, mode & 0o777)
})

export const removePath = (path: string): Effect.Effect<void, Refusal> =>
  Effect.try({
    try: () => rmSync(path, { recursive: true, force: true }),
    catch: () => refuse(`Cannot remove ${path}. Delete it by hand.`),
  })

/** Writes a file that only its owner can read, in a folder that it makes. It is on disk when this returns. */
export const writePrivate = async (path: string, content: Uint8Array): Promise<void> => {
  const draft = join(dirname(path), `${randomId()}.tmp`)
  await mkdir(dirname(path), { recursive: true, mode: 0o700 })
  await writeFile(draft, content, { mode: 0o600, flush: true })
  await rename(draft, path)
}
