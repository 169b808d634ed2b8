import { readSync, writeSync } from "node:fs"
import { append, type Entry } from "../Journal.ts"
import type { HostKind } from "../Schedule.ts"

export interface Orders {
  readonly kind: HostKind
  readonly session: string
  readonly route: string
  readonly checksTools: boolean
  readonly steal: boolean
  readonly journal: string
  /** The launcher to run `adapter` with. */
  readonly adapter: string
}

export const orders = JSON.parse(process.argv[2] as string) as Orders
const { session, route, checksTools } = orders

type Own<E> = E extends { session: string } ? Omit<E, "session"> : never

/** Journals an entry, and stands still until the campaign has had its chance to kill something. */
export const witness = (own: Own<Entry>): void => {
  const entry = { ...own, session }
  append(orders.journal, entry)
  writeSync(1, `${JSON.stringify(entry)}\n`)
  if (readSync(0, Buffer.alloc(1)) === 0) process.exit(0)
}

let serial = 0
export const nextName = (what: "answer" | "request" | "desk"): string => `${what}-${session}-${++serial}`

export interface Note {
  readonly note: string
  readonly repeat: boolean
  /** Whether it calls for a tool or a question. */
  readonly card: boolean
}

export const readNote = (text: string, repeat: boolean): Note => {
  const [note = "", action] = text.split(" ")
  return { note, repeat, card: action === "card" }
}

export const takeIn = (notes: ReadonlyArray<Note>): void => {
  for (const { note, repeat } of notes) witness({ kind: "got", note, repeat })
}

export type Attempt = (steal: boolean) => Promise<"attached" | "refused" | "unknown">

/** A thief asks once. Anyone else waits for its predecessor's claim to end. */
export const attach = async (attempt: Attempt, steal: boolean): Promise<void> => {
  witness({ kind: "attaching", route, checksTools })
  if (!steal) {
    while ((await attempt(false)) !== "attached") await new Promise((resume) => setTimeout(resume, 200))
    return witness({ kind: "attached", route })
  }
  const request = `steal-${session}`
  witness({ kind: "asking", request })
  const first = await attempt(true)
  let outcome = first
  while (outcome === "unknown") outcome = await attempt(false)
  if (outcome === "attached") witness({ kind: "attached", route })
  witness({
    kind: "verdict",
    request,
    choice: { attached: "Allow", refused: "Deny", unknown: "unknown" }[first],
  })
}
