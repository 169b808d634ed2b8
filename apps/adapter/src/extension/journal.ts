// Keeps what has happened in a conversation until the broker has read it, so that an outage loses nothing.
import type { Values } from "./client.ts"

/** A dialog that is on the screen. `type` and `data` are the host's own, and the broker makes the card. */
export interface Dialog {
  readonly key: string
  readonly type: string
  readonly data?: Values
  /** The subagent that asks. */
  readonly asker?: string | undefined
}

export type Closure = "allowed-at-desk" | "denied-at-desk" | "answered-at-desk" | "cancelled"

export interface Usage {
  readonly inputTokens: number
  readonly outputTokens: number
  readonly cachedTokens: number
  readonly costUsd?: number | undefined
}

type Entry = Values & { readonly seq: number; readonly kind: string }

const MAX_ENTRIES = 2000
const MAX_DIALOGS = 100
/** One text, the dialogs together, and one page of entries. They add up to less than a frame. */
const MAX_TEXT = 400_000
const MAX_DETAIL = 300

/** Both ends are kept, since a delivery's token is at one of them. */
export const clip = (text: string, most = MAX_TEXT): string =>
  text.length > most ? `${text.slice(0, most / 2)}\n[…]\n${text.slice(-most / 2)}` : text

const detailOf = (input: unknown): string | undefined =>
  ["command", "path", "pattern", "url", "description"]
    .map((key) => (input as Values | undefined)?.[key])
    .find((value) => typeof value === "string")
    ?.slice(0, MAX_DETAIL)

/** The first items whose JSON fits, and at least one. */
const firstPage = <Item>(items: ReadonlyArray<Item>): ReadonlyArray<Item> => {
  let size = 0
  const over = items.findIndex((item) => (size += JSON.stringify(item).length) > MAX_TEXT)
  return over < 0 ? items : items.slice(0, Math.max(over, 1))
}

export const isFromChat = (text: string): boolean => text.includes('<c3-delivery id="')

export const makeJournal = (changed: () => void) => {
  const run = `${Date.now().toString(36)}.${process.pid}`
  const dialogs = new Map<string, Dialog>()
  /** The chat messages that were handed to the host and are not in the conversation yet, by token. */
  const unread = new Set<string>()
  let entries: Array<Entry> = []
  let seq = 0
  let turnsEnded = 0
  let turn: { readonly id: string; lastSaid: string; failure?: string | undefined; usage?: Usage } | undefined

  const add = (kind: string, values: Values = {}): void => {
    entries.push({ seq: ++seq, kind, turn: turn?.id, ...values })
    if (entries.length > MAX_ENTRIES)
      entries.splice(
        Math.max(
          entries.findIndex((it) => it.kind === "tool"),
          0,
        ),
        1,
      )
    changed()
  }
  const begin = (origin = "background"): NonNullable<typeof turn> => {
    if (turn) return turn
    turn = { id: `${run}.${seq}`, lastSaid: "" }
    add("start", { origin })
    return turn
  }

  return {
    unread,
    turn: (): string | undefined => turn?.id,
    turnsEnded: (): number => turnsEnded,
    /** The host is at work, with or without a prompt. */
    working: (): void => void begin(),

    /** The conversation has taken a message in. */
    prompt(text: string, isTyped: boolean): void {
      const [isFirst, isChat] = [turn === undefined, isFromChat(text)]
      begin(isChat ? "chat" : isTyped ? "keyboard" : "background")
      for (const token of unread) if (text.includes(token)) unread.delete(token)
      if (isChat) add("chat", { text: clip(text) })
      else if (isTyped) add("typed", isFirst ? { text: clip(text) } : {})
    },
    /** One answer of the model's, which may have no words. */
    said(text: string): void {
      Object.assign(begin(), { lastSaid: clip(text), failure: undefined })
      if (text.trim() !== "") add("said", { text: clip(text) })
    },
    tool(name: string, input: unknown): void {
      if (turn && !name.startsWith("c3_")) add("tool", { name, text: detailOf(input) })
    },
    used(more: Usage): void {
      if (!turn) return
      const sum = (key: keyof Usage): number => (turn?.usage?.[key] ?? 0) + (more[key] ?? 0)
      turn.usage = {
        inputTokens: sum("inputTokens"),
        outputTokens: sum("outputTokens"),
        cachedTokens: sum("cachedTokens"),
        // A host gives zero for a model whose price it does not know.
        costUsd: sum("costUsd") || undefined,
      }
    },
    /** The turn fails with this, unless the model answers after all. */
    failed(reason: string): void {
      if (turn) turn.failure = clip(reason)
    },
    retrying(reason = turn?.failure): void {
      if (turn && reason !== undefined) add("retry", { text: reason })
    },
    end(wasStopped: boolean, backgroundWork = false): void {
      if (!turn) return
      const { lastSaid, failure, usage } = turn
      const outcome = wasStopped ? "interrupted" : failure === undefined ? "answered" : "failed"
      add("end", { outcome, text: outcome === "failed" ? failure : lastSaid, usage, backgroundWork })
      turn = undefined
      turnsEnded++
    },

    open(dialog: Dialog): void {
      if (dialogs.size >= MAX_DIALOGS) return
      // A card must show all of a call, so one that is too long is left to the desk.
      const isTooLong = JSON.stringify(dialog).length > MAX_TEXT
      dialogs.set(dialog.key, isTooLong ? { key: dialog.key, type: "too long" } : dialog)
      changed()
    },
    dialog: (key: string): Dialog | undefined => dialogs.get(key),
    close(key: string, closure: Closure): void {
      if (dialogs.delete(key)) add("closed", { key, closure })
    },

    /** Forgets the entries up to `after`, which the broker has committed, and returns what follows. */
    read(after: number) {
      entries = entries.filter((entry) => entry.seq > after)
      return {
        entries: firstPage(entries),
        dialogs: firstPage([...dialogs.values()]),
        unread: [...unread],
        turn: turn?.id,
      }
    },
    isRead: (): boolean => entries.length === 0,
  }
}

export type Journal = ReturnType<typeof makeJournal>
