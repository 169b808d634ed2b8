// What a task's agent is told about where and how it works.
import { Effect } from "effect"
import { instructionsAbove } from "../worktrees/Instructions.ts"
import { ASK_FOR_SUBJECT } from "./CommitMessages.ts"
import type { Task } from "./Task.ts"
import { lines, paragraphs } from "./TaskText.ts"

export const CUT_SHORT =
  "A restart may have cut your last turn short. See what is already done before you repeat anything."

const SANDBOXED =
  "Your commands run in a sandbox, with no approval. They can write only in your folder and $TMPDIR. " +
  "The network, or leaving the sandbox, waits for the user, who may be away: use what is installed where you can."

export const firstPromptOf = ({ id, goal, worktree, context, notice }: Task, isSandboxed: boolean): string =>
  lines(
    `This is unattended task #${id}. Your last message is posted as its result, so end with a short summary.`,
    worktree &&
      `You are in a git worktree made for it, ${worktree.path}. Change files only there, never in ${worktree.checkout}.`,
    worktree &&
      notice?.copied &&
      `These are copies of the user's local files, and are never committed: ${notice.copied}`,
    isSandboxed && SANDBOXED,
    `\nThe task:\n${paragraphs(goal, context?.text)}`,
  )

/** These go beside the persona, so that they hold in every turn, however long the conversation gets. */
export const standingInstructionsOf = ({ worktree }: Task): Effect.Effect<string | undefined> =>
  worktree
    ? Effect.map(instructionsAbove(worktree), (above) =>
        paragraphs(
          ...above,
          "Stay on your worktree's branch, and do not stage, commit or push: c3 commits your changes after each turn, " +
            `and the user decides whether to merge them. Changes inside a submodule cannot be merged. ${ASK_FOR_SUBJECT}`,
        ),
      )
    : Effect.succeed(undefined)
