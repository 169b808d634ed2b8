import type { ToolUse } from "@c3/core/ports/Runner"
import { followLinks } from "@c3/util/Folders"
// Notes what each file was before a turn's edit tools changed it, and what they left.
import { Effect } from "effect"
import type { EditWatcher } from "../Approvals.ts"
import { type Digest, digestOf, keepCopy, UNKNOWN, type Version } from "./Copies.ts"

export interface EditedFile {
  /** Absolute, with links followed. */
  readonly path: string
  readonly before: Version
  /** `UNKNOWN` if something else also changed it between two of the turn's edits. */
  readonly after: Digest
}

export interface EditRecorder extends EditWatcher {
  readonly edited: (path: string) => Effect.Effect<void>
  /** Gives the files that the turn changed, and starts afresh. */
  readonly finishTurn: Effect.Effect<ReadonlyArray<EditedFile>>
  /** Lets go of the copies of a turn that never ended. */
  readonly release: Effect.Effect<void>
}

interface Entry {
  before: Version
  /** Undefined until an edit has been made. */
  after: Digest | undefined
  isMixed: boolean
  /** Calls that may yet change it, the oldest first. */
  readonly pending: Set<string>
}

/** `inUse` holds the names of the copies that no checkpoint has yet. */
export const makeEditRecorder = (folder: string, cwd: string, inUse: Set<string>): EditRecorder => {
  const entries = new Map<string, Entry>()
  const inOrder = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const step = <A>(work: () => Promise<A>): Effect.Effect<A> =>
    inOrder(Effect.uninterruptible(Effect.promise(work)))
  const pathsOf = ({ action }: ToolUse): ReadonlyArray<string> =>
    action.kind === "edit" ? action.paths.flatMap((path) => followLinks(cwd, path) ?? []) : []

  const forget = (path: string): void => {
    inUse.delete(entries.get(path)?.before.copy ?? "")
    entries.delete(path)
  }

  const beforeCall = async (call: string, path: string): Promise<void> => {
    const entry = entries.get(path)
    // While another call is under way, the file may already have its change.
    const isSettled = !entry || [...entry.pending].every((it) => it === call)
    if (entry && (entry.after !== undefined || !isSettled)) {
      entry.isMixed ||= isSettled && (await digestOf(path)) !== entry.after
      return void entry.pending.add(call)
    }
    // This is also reached after a card, during which the person may have changed the file.
    forget(path)
    const before = await keepCopy(folder, path)
    if (before.copy) inUse.add(before.copy)
    entries.set(path, { before, after: undefined, isMixed: false, pending: new Set([call]) })
  }

  return {
    before: (use) =>
      step(async () => {
        for (const path of pathsOf(use)) await beforeCall(use.id, path)
      }),
    denied: (use) =>
      step(async () => {
        for (const path of pathsOf(use)) {
          const entry = entries.get(path)
          entry?.pending.delete(use.id)
          if (entry?.pending.size === 0 && entry.after === undefined) forget(path)
        }
      }),
    edited: (given) =>
      step(async () => {
        const path = followLinks(cwd, given) ?? given
        const entry = entries.get(path) ?? {
          before: { digest: UNKNOWN },
          after: undefined,
          isMixed: false,
          pending: new Set(),
        }
        const [oldest = ""] = entry.pending
        entry.pending.delete(oldest)
        entries.set(path, { ...entry, after: await digestOf(path) })
      }),
    finishTurn: Effect.suspend(() =>
      entries.size === 0
        ? Effect.succeed([])
        : step(async () => {
            const files: Array<EditedFile> = []
            for (const [path, { before, after, isMixed, pending }] of entries) {
              // A host does not report every edit that it makes: a subagent's, say, or one that a kill cut off.
              const left = after === undefined || pending.size > 0 ? await digestOf(path) : after
              if (left !== before.digest || (left === UNKNOWN && after !== undefined))
                files.push({ path, before, after: isMixed ? UNKNOWN : left })
              forget(path)
            }
            return files
          }),
    ),
    release: Effect.sync(() => [...entries.keys()].forEach(forget)),
  }
}
