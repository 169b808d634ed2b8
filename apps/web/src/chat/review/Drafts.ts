// The comments of a review that are not sent yet. The browser keeps them, as they are typed.
import type { Comment, Target } from "@c3/review/Api"
import { useEffect, useState } from "preact/hooks"
import { chat } from "../Chat.ts"
import { shownMachine } from "../Machines.ts"

interface Saved {
  /** Changes with each edit, so that the broker can tell a repeat from a new message. */
  readonly key: string
  readonly comments: ReadonlyArray<Comment>
  readonly note: string
}

export type Spot = Omit<Comment, "text">

export interface Drafts extends Saved {
  /** An empty text removes the comment. */
  readonly write: (spot: Spot, text: string) => void
  readonly setNote: (note: string) => void
  /** Keeps whatever has been written since those were sent. */
  readonly forget: (sent: Saved) => void
}

const NONE: Saved = { key: "", comments: [], note: "" }

/** The line's text counts too, so a comment never shows under a line that has taken its number. */
export const isSameSpot = (one: Spot, other: Spot): boolean =>
  one.line === other.line && one.path === other.path && one.side === other.side && one.code === other.code

const read = (name: string): Saved => {
  try {
    return { ...NONE, ...(JSON.parse(localStorage.getItem(name) ?? "{}") as Partial<Saved>) }
  } catch {
    return NONE
  }
}

export const useDrafts = (target: Target): Drafts => {
  const name = `review:${"task" in target ? `task ${[target.task, shownMachine()].filter(Boolean).join("@")}` : target.topic}`
  const [saved, setSaved] = useState(() => read(name))
  // Another tab may be writing comments on the same work.
  useEffect(() => {
    const follow = ({ key }: StorageEvent): void => (key === name ? setSaved(read(name)) : undefined)
    addEventListener("storage", follow)
    return () => removeEventListener("storage", follow)
  }, [name])

  const change = (edit: (before: Saved) => Partial<Saved>): void =>
    setSaved((before) => {
      const next = { ...before, ...edit(before), key: crypto.getRandomValues(new Uint32Array(3)).join("-") }
      try {
        if (next.comments.length === 0 && next.note === "") localStorage.removeItem(name)
        else localStorage.setItem(name, JSON.stringify(next))
      } catch {
        chat.notify("This browser has no room to keep your comments. Send them before you leave.")
      }
      return next
    })

  return {
    ...saved,
    write: (spot, text) =>
      change(({ comments }) => ({
        comments: [
          ...comments.filter((it) => !isSameSpot(it, spot)),
          ...(text.trim() ? [{ ...spot, text }] : []),
        ].sort((one, other) => one.path.localeCompare(other.path) || one.line - other.line),
      })),
    setNote: (note) => change(() => ({ note })),
    forget: (sent) =>
      change(({ comments, note }) => ({
        comments: comments.filter((it) => !sent.comments.includes(it)),
        note: note === sent.note ? "" : note,
      })),
  }
}
