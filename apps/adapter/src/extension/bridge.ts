// What c3's extensions for Pi and Copilot CLI share: it tells the broker of changes, and does the broker's jobs.
// An extension outlives upgrades, so only add to its jobs and entries. `hosts/extension/Protocol` has their schemas.
import { setTimeout as pause } from "node:timers/promises"
import { type Launch, startClient, type Tool, type Values } from "./client.ts"
import { clip, makeJournal } from "./journal.ts"

/** A line of the host's own record of the conversation. */
export type Past =
  | { readonly prompt: string; readonly isTyped: boolean; readonly at: number }
  | { readonly said: string; readonly tools: number }

export interface Host {
  readonly conversation: string
  /** The process of the terminal. */
  readonly terminal: number
  readonly cwd: string
  /** It was begun here, and not opened again. */
  readonly isFresh: boolean
  tools?(tools: ReadonlyArray<Tool>, instructions: string): unknown
  /** Hands a message over, to join the running turn or to start one. */
  send(text: string): Promise<unknown>
  /** Nothing runs, and nothing is about to. */
  isIdle(): boolean | Promise<boolean>
  /** Settles once all that has happened is in the journal. */
  facts(): Values | Promise<Values>
  history(): ReadonlyArray<Past> | Promise<ReadonlyArray<Past>>
  /** The jobs that are the host's own, by name. */
  readonly jobs: Readonly<Record<string, (params: never) => unknown>>
}

const WATCH_EVERY_MS = 500
/** How many looks in a row must find the host idle, after a turn has ended and when none has. */
const IDLE_AFTER_TURN = 2
const IDLE_AT_START = 40
const LAST_READ_MS = 1000
const MAX_HISTORY = 300
const MAX_PAST_TEXT = 8000

export const startBridge = (launch: Launch, host: Host) => {
  let isTold = false
  let isClosed = false
  let whenRead: (() => void) | undefined

  // `when_alone` has the adapter wait for a slow broker, where it would drop any other hook.
  const tell = (notice: Values): void =>
    void client.call("hook", { ...notice, when_alone: "" }).catch(() => {})
  /** Once is enough until the broker looks. Every broker looks when it starts. */
  const changed = (): void => {
    if (!isTold) tell({ kind: "changed" })
    isTold = true
  }
  const journal = makeJournal(changed)

  /** Stopping a turn throws away the messages that wait behind it, and no event says so. */
  const watch = async (token: string): Promise<void> => {
    const before = journal.turnsEnded()
    for (let idle = 0; idle < (journal.turnsEnded() > before ? IDLE_AFTER_TURN : IDLE_AT_START);) {
      await pause(WATCH_EVERY_MS, undefined, { ref: false })
      if (isClosed || !journal.unread.has(token)) return
      idle = journal.turn() === undefined && (await host.isIdle()) ? idle + 1 : 0
    }
  }

  const jobs: Host["jobs"] = {
    ...host.jobs,
    look: async ({ after }: { after: number }) => {
      isTold = false
      // No message is pushed before the first look, so its turn has the tools.
      await client.hasTools()
      const facts = await host.facts()
      const view = { ...journal.read(after), facts, isFresh: host.isFresh }
      if (journal.isRead()) whenRead?.()
      return view
    },
    send: ({ token, text }: { token: string; text: string }) => {
      journal.unread.add(token)
      void host
        .send(text)
        .then(() => watch(token))
        .catch(() => {})
        .then(() => journal.unread.delete(token) && changed())
    },
    history: async () =>
      (await host.history())
        .slice(-MAX_HISTORY)
        .map((it) =>
          "said" in it
            ? { ...it, said: clip(it.said, MAX_PAST_TEXT) }
            : { ...it, prompt: clip(it.prompt, MAX_PAST_TEXT) },
        ),
  }

  const work = async ({ id, method, params, broker }: Values): Promise<void> => {
    try {
      const job = jobs[String(method)]
      if (!job) throw new Error("c3 was updated after this terminal began. Start it again.")
      tell({ kind: "done", id, broker, value: await job(params as never) })
    } catch (error) {
      tell({ kind: "done", id, broker, failure: error instanceof Error ? error.message : String(error) })
    }
  }

  const args = [...launch.args, "--terminal", String(host.terminal), "--conversation", host.conversation]
  const client = startClient({ ...launch, args }, host.cwd, {
    tools: (tools, instructions) => host.tools?.(tools, instructions),
    job: (job) => void work(job),
  })

  return {
    journal,
    changed,
    hasTools: client.hasTools,
    call: client.call,
    /** Gives the broker a moment to read the last entries. */
    close: async (): Promise<void> => {
      isClosed = true
      journal.end(true)
      if (!journal.isRead())
        await Promise.race([new Promise<void>((resolve) => (whenRead = resolve)), pause(LAST_READ_MS)])
      await client.close()
    },
  }
}

export type Bridge = ReturnType<typeof startBridge>
