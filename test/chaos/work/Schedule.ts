// The steps of the work campaign: something that a person does, and the faults that come in the middle of it.
import { Dice } from "../Schedule.ts"

const TASK_STORIES = ["merge", "moved merge", "discard", "old button", "loop", "restore"] as const
const CHAT_STORIES = ["turn", "card", "file", "job", "web"] as const
export type TaskStory = (typeof TASK_STORIES)[number]
export type ChatStory = (typeof CHAT_STORIES)[number]

export interface Fault {
  /**
   * `caller` is the process that reports the moment: git, the agent or `c3 restore`. `both` is that and the broker.
   * `pause` is SIGSTOP for the broker, and `stop` is SIGTERM. `disk` fills the broker's disk for a while.
   */
  readonly victim: "broker" | "caller" | "both" | "pause" | "stop" | "disk"
  /** The disk fills just before this commit, counted from the moment. */
  readonly commit?: number | undefined
  /** The start of a moment's name, such as `git merge`, `agent spoke`, `renamed` or `sendMessage`. */
  readonly moment: string
  /** Only moments after this one count. */
  readonly from?: string | undefined
  /** How many such moments pass first. */
  readonly skip?: number
  /** With none, it lands while the process or the call is held at the moment. */
  readonly afterMs?: number
  /** From the moment on, git may write this many KiB to a file. The fault lands once a git has died of that. */
  readonly tearAt?: number | undefined
}

export interface Step {
  readonly story: TaskStory | ChatStory
  /** It goes on at the same time, in another topic. */
  readonly beside?: ChatStory | undefined
  /** Each is due once the one before it has landed. One whose moment never comes is dropped. */
  readonly faults: ReadonlyArray<Fault>
}

type Window = readonly [from: string | undefined, moment: string, count: number]

const TURN: ReadonlyArray<Window> = [
  [undefined, "agent", 6],
  [undefined, "agent", 6],
  [undefined, "sendMessage", 1],
  [undefined, "said", 1],
]
const RUN: ReadonlyArray<Window> = [
  [undefined, "git", 20],
  [undefined, "agent", 5],
  ["agent spoke", "git", 25],
  [undefined, "sendMessage", 3],
]
const CLOSE: ReadonlyArray<Window> = [
  ["chose", "git", 30],
  ["chose", "git", 60],
  ["chose", "git", 60],
  ["chose", "renamed", 3],
  ["chose", "sendMessage", 1],
]
const MERGE: ReadonlyArray<Window> = [...RUN, ...CLOSE, ["chose", "git merge --quiet", 1]]

/** Where each story's faults may land. */
const WINDOWS: Record<Step["story"], ReadonlyArray<Window>> = {
  merge: MERGE,
  "moved merge": MERGE,
  "old button": MERGE,
  discard: [...RUN, ...CLOSE],
  loop: [...RUN, [undefined, "agent", 10], ["agent spoke", "git", 70]],
  restore: [["restoring", "renamed", 2]],
  turn: TURN,
  card: [...TURN, [undefined, "editMessageText", 1], [undefined, "allowed", 1]],
  file: [...TURN, [undefined, "getFile", 1], [undefined, "download", 1], [undefined, "sendDocument", 1]],
  job: [...TURN, [undefined, "sendMessage", 5], [undefined, "command", 2]],
  web: TURN.filter(([, moment]) => moment !== "sendMessage"),
}

const drawFault = (dice: Dice, [from, moment, count]: Window): Fault => {
  const hasCaller = /^(git|agent)/.test(moment)
  const victim =
    from === "restoring"
      ? "caller"
      : dice.pick([
          "broker",
          "broker",
          "broker",
          "pause",
          "stop",
          "disk",
          ...(hasCaller ? CALLERS : []),
        ] as const)
  const tears = moment.startsWith("git") && (victim === "both" || victim === "caller") && dice.oneIn(2)
  return {
    victim,
    commit: victim === "disk" ? dice.between(1, 12) : undefined,
    from,
    moment,
    skip: dice.between(0, count - 1),
    afterMs: tears || dice.oneIn(2) ? 0 : dice.between(1, 15),
    tearAt: tears ? dice.pick([0, 0, 1, 8]) : undefined,
  }
}
const CALLERS = ["caller", "caller", "both", "both", "both"] as const

/** It never ends. One step in four has a second fault, which lands while c3 recovers from the first. */
export function* drawSteps(seed: number): Generator<Step> {
  const dice = new Dice(`work ${seed}`)
  for (;;) {
    const story = dice.pick([...TASK_STORIES, ...CHAT_STORIES, "merge", "moved merge", "discard"] as const)
    const isTask = TASK_STORIES.some((it) => it === story) && story !== "restore"
    const faults = [drawFault(dice, dice.pick(WINDOWS[story]))]
    if (dice.oneIn(4)) faults.push(drawFault(dice, isTask ? [undefined, "git", 15] : dice.pick(TURN)))
    yield { story, beside: isTask && dice.oneIn(3) ? dice.pick(CHAT_STORIES) : undefined, faults }
  }
}
