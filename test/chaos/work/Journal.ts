// What a person, an agent or the repository showed in a run of the work campaign. Nothing comes from inside the broker.

export type Entry =
  // In chat. `place` is a topic's name, or `web`.
  | { kind: "said"; place: string; note: string }
  /** A message of the bot's was posted or edited. `answers` is set on a reply to a command. */
  | { kind: "shown"; place: string; message: number; text: string; answers?: boolean }
  /** The person has sent a command that starts this task or job. `isCut` if c3 said that a restart cut it short. */
  | { kind: "ordered"; name: string; what: "task" | "loop" | "job"; isCut: boolean }
  /** Continue, Merge or Discard, by a button or a command. `shows` lists the files that its message stood for. */
  | { kind: "chose"; task: number; choice: string; shows: ReadonlyArray<string> }
  | { kind: "allowed"; request: string }
  /** A file set out, or arrived at the other end. */
  | { kind: "file"; name: string; stage: "sent" | "arrived"; hash: string }
  | { kind: "leaked"; secret: string; where: string }
  // At an agent
  | { kind: "got"; turn: string; note: string; repeat: boolean }
  | { kind: "began"; turn: string; task: number; name: string | undefined }
  | { kind: "spoke"; turn: string; word: string }
  /** c3 has answered a request, so it has read all that the turn said before. */
  | { kind: "heard"; turn: string }
  | { kind: "ran"; request: string }
  | { kind: "wrote"; task: number; name: string; hash: string }
  // At the desk
  | { kind: "struck"; victim: string; moment: string }
  /** Where a file that an agent wrote is now, whole. */
  | { kind: "found"; task: number; name: string; where: "main" | "worktree" | "trash" | "nowhere" }
  /** Something in the checkout that is not as the person left it. */
  | { kind: "disturbed"; task: number; what: string }

export type Of<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }> & { readonly at: number }

/** The entries of one kind, each with its place in the journal. */
export const all = <Kind extends Entry["kind"]>(entries: ReadonlyArray<Entry>, kind: Kind): Array<Of<Kind>> =>
  entries.flatMap((entry, at) => (entry.kind === kind ? [{ ...entry, at } as Of<Kind>] : []))
