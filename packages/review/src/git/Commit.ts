// Chooses what a commit takes, and makes that commit with the person's hooks and signing.
import { temporaryFolder, tryFilesAsync } from "@c3/util/Files"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isSecretFile } from "@c3/util/SecretFiles"
import { count, preview } from "@c3/util/Text"
import { isAmong } from "@c3/work/worktrees/WorktreeRecord"
import { Effect, Either } from "effect"
import { hash } from "node:crypto"
import { existsSync } from "node:fs"
import { copyFile, readFile, stat, utimes, writeFile } from "node:fs/promises"
import { join } from "node:path"
import type { ChangedFile, Outcome } from "../Api.ts"
import { type Changes, isMovedSubmodule, submoduleHead, totalsOf } from "./Changes.ts"
import { proposeMessage } from "./CommitMessage.ts"
import { MAX_LISTED } from "./Listings.ts"
import { listOf } from "./Names.ts"
import { stampOf, statsOf } from "./OnDisk.ts"
import { asPerson, commitAt, emptyTree, type Repository } from "./Repository.ts"

export interface Choice extends Changes {
  /** Unstaged files that stay out because something is staged. */
  readonly unstaged: number
  /** Files that stay out unless they are staged. */
  readonly withheld: ReadonlyArray<ChangedFile>
  /** Differs whenever the commit would. */
  readonly version: string
}

export const isSecret = ({ path, oldPath = path }: ChangedFile): boolean =>
  isSecretFile(path) || isSecretFile(oldPath)

/**
 * What is staged. With nothing staged, or with `all`, every change but secret files, nested repositories and the
 * `privateNames`.
 */
export const chooseFiles = (
  { summary, files }: Changes,
  all: boolean,
  privateNames: ReadonlySet<string>,
): Either.Either<Choice, Refusal> => {
  const isWithheld = (file: ChangedFile): boolean =>
    file.kind === "repository" ||
    (file.status !== "deleted" && (isSecret(file) || isAmong(privateNames, file.path)))
  const { doing, unlisted, head, branch } = summary
  const conflicts = files.filter(({ area }) => area === "conflict").length
  if (conflicts > 0)
    return Either.left(
      refuse(`Git is waiting for conflicts to be resolved in ${count(conflicts, "file")}. See /diff`),
    )
  if (doing && doing !== "merge")
    return Either.left(refuse(`A ${doing} is in progress. To finish it: /sh git ${doing} --continue`))
  const staged = files.filter(({ area }) => area === "staged")
  const rest = files.filter(({ area }) => area !== "staged")
  const takesRest = all || (staged.length === 0 && !doing)
  if (unlisted > 0 && (takesRest || files.every(({ area }) => area !== "untracked")))
    return Either.left(
      refuse(
        `Over ${count(MAX_LISTED, "file")} have changed, which is too many to show. Ignore some, or use /sh git commit`,
      ),
    )
  const others = rest.filter((it) => !isWithheld(it))
  const chosen = takesRest ? [...staged, ...others] : staged
  const withheld = takesRest ? rest.filter(isWithheld) : []
  if (chosen.length === 0 && !doing) {
    const why =
      withheld.length > 0 ? " Secret files and nested repositories go in only once you stage them." : ""
    return Either.left(refuse(`There is nothing to commit.${why}`))
  }
  return Either.right({
    summary: { ...summary, ...totalsOf(chosen), unlisted: 0 },
    files: chosen,
    unstaged: takesRest ? 0 : others.length,
    withheld,
    version: hash("sha256", JSON.stringify([head, branch, doing, chosen])),
  })
}

const gitFile = ({ ask }: Repository, name: string): Effect.Effect<string> =>
  Effect.map(ask("rev-parse", "--absolute-git-dir"), (folder = "") => join(folder, name))

export const messageFor = Effect.fnUntraced(function* (repository: Repository, { summary, files }: Choice) {
  if (summary.doing === "merge") {
    const path = yield* gitFile(repository, "MERGE_MSG")
    const text = yield* Effect.promise(() => readFile(path, "utf8").catch(() => "Merge"))
    return preview(text.split("\n")[0] ?? "", 200)
  }
  const recent = yield* repository.ask("log", "-10", "--no-merges", "--format=%s")
  return proposeMessage(files, recent?.split("\n") ?? [])
})

/**
 * The commit is made from a copy of the index, so a failure leaves the real one as it was, and nothing that is staged
 * meanwhile gets in. One shell also updates the real index, so that both happen even if the broker is killed.
 */
const COMMIT_AND_UPDATE = `!run() {
  GIT_INDEX_FILE="$1" git commit --quiet --cleanup=whitespace --file="$2" >&2 || return
  git diff-tree -r -z --name-only "$3" HEAD |
    git --literal-pathspecs reset --quiet --pathspec-from-file=- --pathspec-file-nul
}; run`

/** Git trusts an entry by comparing its time with the index's own, so the copy keeps that. */
const copyIndex = async (from: string, to: string): Promise<void> => {
  if (!existsSync(from)) return
  const { atime, mtime } = await stat(from)
  await copyFile(from, to)
  await utimes(to, atime, mtime)
}

const isUnchanged = Effect.fnUntraced(function* (repository: Repository, files: ReadonlyArray<ChangedFile>) {
  for (const { path, after } of files.filter(isMovedSubmodule))
    if ((yield* submoduleHead(repository, path)) !== after) return false
  for (const { path, stamp } of files)
    if (stampOf(yield* Effect.promise(() => statsOf(repository.root, path))) !== stamp) return false
  return true
})

export const CHANGED_SINCE = "The files have changed since you saw them, so nothing was committed."

/** Call it with a choice that was just checked. `stopped` completes when the person stops it. */
export const commit = Effect.fnUntraced(function* (
  repository: Repository,
  { summary, files }: Choice,
  message: string,
  stopped: Effect.Effect<void>,
) {
  const { root, ask, read } = repository
  const folder = yield* temporaryFolder("c3-commit-")
  const [index, messageFile, realIndex] = [
    join(folder, "index"),
    join(folder, "message"),
    yield* gitFile(repository, "index"),
  ]
  yield* tryFilesAsync("prepare the commit", () =>
    Promise.all([copyIndex(realIndex, index), writeFile(messageFile, `${message}\n`)]),
  )
  const env = { GIT_INDEX_FILE: index }
  const unstaged = files.filter(({ area }) => area !== "staged")
  const input = listOf(unstaged.flatMap(({ path, oldPath }) => (oldPath ? [oldPath, path] : path)))
  const parent = summary.head ?? (yield* emptyTree(repository))
  let shownTree: string | undefined

  const steps = Effect.gen(function* () {
    yield* asPerson(root, ["git", "update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
      env,
      input,
    })
    if (!(yield* isUnchanged(repository, unstaged))) return yield* refuse(CHANGED_SINCE)
    shownTree = yield* asPerson(root, ["git", "write-tree"], { env })
    yield* asPerson(root, [
      "git",
      "-c",
      `alias.c3-commit=${COMMIT_AND_UPDATE}`,
      "c3-commit",
      index,
      messageFile,
      parent,
    ])
  })
  const ended = yield* Effect.either(
    Effect.raceFirst(steps, Effect.zipRight(stopped, refuse("You stopped it. Nothing was committed."))),
  )
  const failure = Either.isLeft(ended) ? ended.left : undefined

  const head = yield* commitAt(repository, "HEAD")
  const tree = head && (yield* ask("rev-parse", `${head}^{tree}`))
  // After a failure, a HEAD that has moved may be someone else's commit.
  if (!head || head === summary.head || (failure && tree !== shownTree))
    return failure?._tag === "Refusal"
      ? ({ isDone: false, text: failure.message } satisfies Outcome)
      : ({
          isDone: false,
          text: "Nothing was committed. Git or one of your hooks refused:",
          output: failure?.message,
        } satisfies Outcome)

  const subject = (yield* ask("log", "-1", "--format=%s", head, "--")) ?? ""
  const lines = [
    `Committed ${head.slice(0, 7)} on ${summary.branch ?? "a detached HEAD"}: ${preview(subject, 200)}`,
  ]
  if (shownTree && tree !== shownTree) {
    const names = (yield* read(["diff-tree", "-r", "-z", "--name-only", shownTree, head]))
      .toString()
      .split("\0")
    lines.push(`Your hooks changed ${count(names.length - 1, "file")} on the way.`)
  }
  if (failure) lines.push("Git's list of staged files may be out of date. To fix it: /sh git reset")
  return { isDone: true, text: lines.join("\n") } satisfies Outcome
}, Effect.scoped)
