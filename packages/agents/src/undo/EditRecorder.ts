// Notes what each file was before a turn's edit tools changed it, and what they left.
import type { ToolUse } from "@c3/core/ports/Runner"
import { followLinks } from "@c3/util/Folders"
import { Effect } from "effect"
import { digestOf, type EditedFile, reconstruct, snapshot, UNKNOWN, type Version } from "./Copies.ts"

interface Entry {
  before: Version
  /** Undefined until an edit has been made. */
  after: string | undefined
  isMixed: boolean
  /** Calls that may yet change it, the oldest first. */
  readonly pending: Set<string>
}

/** `inUse` holds the names of the copies that no checkpoint has yet. */
export const makeEditRecorder = (folder: string, cwd: string, inUse: Set<string>) => {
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
    const before = await snapshot(path, folder)
    if (before.copy) inUse.add(before.copy)
    entries.set(path, { before, after: undefined, isMixed: false, pending: new Set([call]) })
  }

  const afterUnannounced = async (path: string, hunks: string): Promise<void> => {
    const entry = entries.get(path)
    const { before, after } = await reconstruct(path, hunks, entry ? undefined : folder)
    if (before.copy) inUse.add(before.copy)
    const isMixed = entry !== undefined && (entry.isMixed || before.digest !== entry.after)
    entries.set(path, { before: entry?.before ?? before, after, isMixed, pending: new Set() })
  }

  const collect = async (): Promise<ReadonlyArray<EditedFile>> => {
    const files: Array<EditedFile> = []
    for (const [path, { before, after, isMixed, pending }] of entries) {
      // A host does not report every edit that it makes: a subagent's, say, or one that a kill cut off.
      const left = after === undefined || pending.size > 0 ? await digestOf(path) : after
      if (left !== before.digest || (left === UNKNOWN && after !== undefined))
        files.push({ path, before, after: isMixed ? UNKNOWN : left })
      forget(path)
    }
    return files
  }

  return {
    before: (use: ToolUse) =>
      step(async () => {
        for (const path of pathsOf(use)) await beforeCall(use.id, path)
      }),
    denied: (use: ToolUse) =>
      step(async () => {
        for (const path of pathsOf(use)) {
          const entry = entries.get(path)
          entry?.pending.delete(use.id)
          if (entry?.pending.size === 0 && entry.after === undefined) forget(path)
        }
      }),
    /** `hunks` stand in for the copy where the host did not wait for one. */
    edited: (given: string, hunks = "") =>
      step(async () => {
        const path = followLinks(cwd, given) ?? given
        if (hunks !== "" && !entries.get(path)?.pending.size) return afterUnannounced(path, hunks)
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
    /** The files whose edits have been reported so far. Unlike `finishTurn`, it counts no other change. */
    reported: (): ReadonlyArray<EditedFile> =>
      [...entries].flatMap(([path, { before, after, isMixed }]) =>
        after === undefined || (after === before.digest && after !== UNKNOWN)
          ? []
          : { path, before, after: isMixed ? UNKNOWN : after },
      ),
    /** Returns the files that the turn changed, and starts afresh. */
    finishTurn: Effect.suspend(() => (entries.size === 0 ? Effect.succeed([]) : step(collect))),
    /** Frees the copies of a turn that never ended. */
    release: Effect.sync(() => [...entries.keys()].forEach(forget)),
  }
}

export type EditRecorder = ReturnType<typeof makeEditRecorder>
