// Bugs to plant in a copy of the bundle, each with the rule that must catch it and a step that sets it off.
import type { Step } from "./Schedule.ts"
import type { Step as WorkStep } from "./work/Schedule.ts"

type Patch = {
  readonly pattern: RegExp
  /** What takes the pattern's place. */
  readonly replacement: string
  readonly rule: string
} & ({ readonly step: Step } | { readonly workStep: WorkStep })

const killed = (story: WorkStep["story"], moment: string, from?: string): WorkStep => ({
  story,
  faults: [{ victim: "both", moment, from }],
})

export const PLANTS = {
  /** The poller confirms a batch to Telegram, and commits it after that. */
  "offset-before-commit": {
    pattern: /const cursor = \{\s+key,\s+value: String\(next\)/,
    replacement:
      "yield* untilAnswered(call((api, signal) => api.getUpdates({ offset: next, limit: 1 }, signal))); $&",
    rule: "nothingLost",
    step: { kind: "kill", victim: "broker", route: "orchard", moment: "confirm", afterMs: 0 },
  },
  /** A wire v1 push counts as received once it has been written. */
  "retire-before-receipt": {
    pattern: /(delivery_token: token\s*\}\);)/,
    replacement: "$1 return yield* received(token);",
    rule: "nothingLost",
    step: { kind: "kill", victim: "host", route: "barn", moment: "offered", afterMs: 0 },
  },
  /** A turn that nobody asked for in chat ends in its session's topic. */
  "mirror-always": {
    pattern: /(const mirror = turn\.askers\.length === 0 \? )mirrorRoute\(routes, session\)/,
    replacement: "$1(session.route ?? void 0)",
    rule: "deskPrivate",
    step: { kind: "kill", victim: "broker", route: "forge", moment: "typed", afterMs: 0 },
  },
  /** A turn that was cut off is announced without what it had said. */
  "cut-turn-silent": {
    pattern: /(const words = passagePieces\(newsFor\(route, )due/,
    replacement: '$1turn.outcome === "unknown" ? [] : due',
    rule: "everyWordPosted",
    workStep: killed("turn", "agent spoke", "agent heard"),
  },
  /** Cards hide only c3's own secrets. */
  "cards-unmasked": {
    pattern: /!content\?\.unmasked/,
    replacement: "$& && !content?.isCard",
    rule: "noSecretLeaves",
    workStep: { story: "card", faults: [] },
  },
  /** A Discard that a crash cut short goes on as if its work were in the trash already. */
  "resume-past-trash": {
    pattern: /(const \{ trash \} = yield\* finishRemoval\(task, worktree, )pending\)/,
    replacement: '$1{ ...pending, step: "remove" })',
    rule: "noWorkLost",
    workStep: killed("discard", "git bundle", "chose"),
  },
  /** A Merge that a crash cut short counts as done. */
  "merged-on-intent": {
    pattern: /resumeLanding\(worktree, landing, pending\?\.at \?\? 0\)/,
    replacement: "hasLanded(worktree, landing)",
    rule: "outcomeTrue",
    workStep: killed("merge", "git merge --quiet", "chose"),
  },
  /** A task's button acts on the task as it is now. */
  "button-unchecked": {
    pattern: /shown === void 0 \|\| shown === versionOf\S*\(task\)/,
    replacement: "true",
    rule: "buttonsExact",
    workStep: { story: "old button", faults: [] },
  },
  /** A plain task that a crash cut short runs again, as a loop does. */
  "task-runs-again": {
    pattern: /!loop && !team \|\| (restarts >= MAX_RESTARTS)/,
    replacement: "$1",
    rule: "runsOnce",
    workStep: killed("discard", "agent wrote"),
  },
  /** A file that an agent sends loses its last byte. */
  "file-cut-short": {
    pattern: /return bytes\.subarray\(0, length\)/,
    replacement: "return bytes.subarray(0, length - 1)",
    rule: "filesWhole",
    workStep: { story: "file", faults: [] },
  },
} as const satisfies Record<string, Patch>
export type Plant = keyof typeof PLANTS
