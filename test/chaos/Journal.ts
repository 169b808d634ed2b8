import { appendFileSync, readFileSync } from "node:fs"

/** Of a call to `reply`. `unserved` is the adapter's own refusal, once no broker has come for 15 s. */
type Outcome = "accepted" | "unknown" | "refused" | "unserved"

/** `broker` is the hub's, `member` the other machine's, and `link` the SSH connection between them. */
export type Victim = "broker" | "member" | "link" | "adapter" | "host"

/** What Telegram, a person or a host saw or did. Nothing here comes from inside the broker. */
export type Entry =
  // At Telegram
  | { kind: "said"; route: string; note: string; member?: boolean }
  /** A message of the bot's was posted or edited. */
  | { kind: "shown"; route: string; message: number; text: string; buttons?: boolean }
  | { kind: "tapped"; message: number; choice: string; member?: boolean }
  /** c3 took that tap for the second half of a double tap, and said so. */
  | { kind: "too soon"; message: number; choice: string }
  /** A send lost its connection, before or after it took effect. */
  | { kind: "cut"; text: string }
  /** Words of a desk turn were in a call to Telegram, for any chat. */
  | { kind: "disclosed"; text: string }
  // At a host
  | { kind: "attaching"; session: string; route: string; checksTools?: boolean }
  | { kind: "attached"; session: string; route: string }
  | { kind: "connected"; session: string; adapter?: number | undefined }
  /** Messages have reached the process, which has not taken them in yet. */
  | { kind: "offered"; session: string }
  | { kind: "got"; session: string; note: string; repeat?: boolean }
  /** `ends` lists the notes of the turn, when this is its final text and not a call to `reply`. */
  | { kind: "answering"; session: string; answer: string; ends?: ReadonlyArray<string> }
  | { kind: "replied"; session: string; answer: string; outcome: Outcome }
  /** Someone has typed a prompt at the desk. It and its answer start with `desk-`. */
  | { kind: "typed"; session: string }
  | { kind: "asking"; session: string; request: string }
  /** `desk` when c3 left it to the host's own dialog, `unknown` when the call's outcome was. */
  | { kind: "verdict"; session: string; request: string; choice: string }
  | { kind: "ran"; session: string; request: string }
  // At the desk
  | { kind: "killed"; victim: Victim; session?: string | undefined; moment: string }
  | { kind: "disk"; full: boolean }
  | { kind: "fault"; name: string }
  /** The faults are over and traffic has drained. Every button that is left gets a tap after this. */
  | { kind: "calm" }
  /** What `c3 queue export` prints at the end. */
  | { kind: "kept"; route?: string; text: string; state: "queued" | "aside" | "unsent" }

/** Every process appends to the one file, so its order is the order in which things happened. */
export const append = (file: string, entry: Entry): void =>
  appendFileSync(file, `${JSON.stringify({ ...entry, time: Date.now() })}\n`)

export const readJournal = (file: string): Array<Entry> =>
  readFileSync(file, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line) as Entry)
