// Previews a commit or a pull request, and carries out exactly that preview. Chat and the web page both use it.
import { makeWorkspaces } from "@c3/agents/Approvals"
import { block, buttonRows, type Content, link, type OutboxId, type Piece, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { commandButton } from "@c3/core/runtime/Commands"
import { Paths, worktreeFolder } from "@c3/core/runtime/Paths"
import { isInside, namesBelow } from "@c3/util/Containment"
import { realPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isSecretFile } from "@c3/util/SecretFiles"
import { count, preview } from "@c3/util/Text"
import { isActive, titleOf } from "@c3/work/tasks/Task"
import { Effect } from "effect"
import type { Outcome, Preview } from "./Api.ts"
import { uncommittedIn } from "./git/Changes.ts"
import { CHANGED_SINCE, chooseFiles, commit, isSecret, messageFor } from "./git/Commit.ts"
import { forgeAt } from "./git/Forge.ts"
import { fieldsIn, nameFrom, shownName } from "./git/Names.ts"
import { pushAndOpen } from "./git/PullRequest.ts"
import { planPush, type PushPlan } from "./git/PushPlan.ts"
import { type Repository, repositoryAt, repositoryOf } from "./git/Repository.ts"
import { Runs } from "./Runs.ts"
import { workOf } from "./Targets.ts"
import { type ViewOf, ViewRepo } from "./ViewRepo.ts"
import { branchLine, factsOf, firstFew, totalsLine } from "./Wording.ts"

const MAX_MESSAGE = 10_000
const ITEMS_SHOWN = 12
const NAMES_SHOWN = 4

/** A task's worktree can hold hooks that its agent wrote. */
const ownCheckout = Effect.fnUntraced(function* (folder: string) {
  const repository = yield* repositoryOf(folder)
  if (!isInside(realPath(worktreeFolder(yield* Paths)), repository.root)) return repository
  return yield* refuse("This folder is a task's. Use Merge or Pull request on that task's result.")
})

const namesOf = (paths: ReadonlyArray<string>): string =>
  firstFew(
    paths.slice(0, NAMES_SHOWN).map((it) => shownName(it, 40)),
    NAMES_SHOWN,
    paths.length,
  ).join(", ")

const checkMessage = (message: string): Effect.Effect<string, Refusal> =>
  message.length > MAX_MESSAGE
    ? refuse(`A message can have ${count(MAX_MESSAGE, "character")} at most.`)
    : Effect.succeed(message.replaceAll("\0", "").trim())

/** A repository of dotfiles may have c3's own files and the person's keys in it. */
const choiceIn = Effect.fnUntraced(function* (repository: Repository, all: boolean) {
  const { root } = repository
  const { c3, keys } = yield* (yield* makeWorkspaces)(root).secrets.list
  const privateNames = [...c3, ...keys].flatMap((path) => namesBelow(root, path)?.join("/") ?? [])
  return yield* chooseFiles(yield* uncommittedIn(repository), all, new Set(privateNames))
})

/** With an empty message it proposes one. `files` is the view of what goes in. */
export const previewCommit = Effect.fnUntraced(function* (
  route: RouteId,
  folder: string,
  given: string,
  all: boolean,
) {
  const views = yield* ViewRepo
  const repository = yield* ownCheckout(folder)
  const choice = yield* choiceIn(repository, all)
  const { summary, files, unstaged, withheld, version } = choice
  const written = yield* checkMessage(given)
  const message = written || (yield* messageFor(repository, choice))
  const secret = files.filter((it) => isSecret(it) && it.status !== "deleted").map(({ path }) => path)
  const notes = [
    unstaged > 0 && `Only what you staged goes in. That leaves out ${count(unstaged, "changed file")}.`,
    withheld.length > 0 && `Left out unless you stage them: ${namesOf(withheld.map(({ path }) => path))}`,
    secret.length > 0 && `⚠️ You staged what may hold secrets: ${namesOf(secret)}`,
    summary.branch === undefined && "⚠️ No branch is checked out, so the commit will be on none.",
  ]
  const items = files.slice(0, ITEMS_SHOWN).map((it) => `${shownName(it.path, 60)}  ${factsOf(it, 30)}`)
  const { root } = repository
  const isProposed = written === ""
  return {
    plan: yield* views.save({
      kind: "commit",
      key: randomId(),
      route,
      root,
      all,
      version,
      message,
      isProposed,
    }),
    files: yield* views.save({ kind: "changes", summary, isPreview: true }, files),
    heading: `Commit ${totalsLine(summary)} on ${branchLine(summary)}?`,
    message,
    isProposed,
    items: firstFew(items, ITEMS_SHOWN, files.length),
    notes: notes.filter((it) => it !== false),
    canTakeAll: unstaged > 0,
  } satisfies Preview & Record<string, unknown>
})

const planCheckout = Effect.fnUntraced(function* (folder: string) {
  const repository = yield* ownCheckout(folder)
  const { branch, head, doing, files } = (yield* uncommittedIn(repository)).summary
  if (head === undefined) return yield* refuse("There is no commit yet. Make one first: /commit")
  if (doing) return yield* refuse(`A ${doing} is in progress. Finish it first. See /diff`)
  const plan = yield* planPush(repository, { head, branch })
  const notes = [
    plan.checkout?.moves === true &&
      `The checkout moves to the new branch${branch ? `, and ${shownName(branch, 60)} stays as it is` : ""}.`,
    files > 0 && `Not included: uncommitted changes in ${count(files, "file")}.`,
  ]
  return { repository, plan, notes }
})

const planTask = Effect.fnUntraced(function* (number: number | string) {
  const { task, worktree, repository, head, from } = yield* workOf(number)
  if (isActive(task))
    return yield* refuse(`${titleOf(task)} has not ended. Wait for it, or send /cancel ${task.id}`)
  if (task.changes?.conflicts?.length) return yield* refuse(`${titleOf(task)} has unresolved conflicts.`)
  if (head === from) return yield* refuse(`${titleOf(task)} has no changes.`)
  const { id, goal, subject } = task
  const plan = yield* planPush(repository, { head, task: id, from, target: worktree.target, goal, subject })
  const earlier = Number((yield* repository.ask("rev-list", "--count", `${plan.from}..${from}`, "--")) ?? 0)
  const edited = task.changes?.submodules ?? []
  const notes = [
    earlier > 0 && `⚠️ This includes ${count(earlier, "unpushed commit")} of yours from before the task.`,
    edited.length > 0 && `⚠️ Not included: its changes in the submodule ${namesOf(edited)}`,
  ]
  return { repository, plan, notes, task: task.id }
})

/** Also those that a later commit removed, since the history goes too, and those that a merge commit added. */
const secretsPushed = ({ read }: Repository, { from, head }: PushPlan) =>
  Effect.map(
    read(["log", "-z", "--format=", "--name-only", "-c", "--diff-filter=d", `${from}..${head}`, "--"], {
      upTo: 2 ** 19,
    }),
    (names) => [...new Set(Array.from(fieldsIn(names), nameFrom))].filter(isSecretFile),
  )

type PushSource = { readonly folder: string } | { readonly task: number | string }

const planFor = Effect.fnUntraced(function* (source: PushSource) {
  return "task" in source
    ? yield* planTask(source.task)
    : { ...(yield* planCheckout(source.folder)), task: undefined }
})

export const previewPush = Effect.fnUntraced(function* (route: RouteId, source: PushSource) {
  const { repository, plan, notes, task } = yield* planFor(source)
  const secret = yield* secretsPushed(repository, plan)
  const placeOf = (address: string): string => {
    const forge = forgeAt(address)
    return forge ? `${forge.host}/${forge.project}` : preview(address, 100)
  }
  const [to, into] = [placeOf(plan.address), placeOf(plan.baseAddress)]
  const others = (plan.otherAddresses ?? []).map((it) => `, and on ${placeOf(it)}`).join("")
  return {
    plan: yield* (yield* ViewRepo).save({ kind: "push", key: randomId(), route, plan, task }),
    head: plan.head,
    heading: `Push ${count(plan.count, "commit")} and open a pull request?`,
    message: plan.title,
    items: firstFew(plan.subjects, ITEMS_SHOWN, plan.count),
    notes: [
      `Branch ${shownName(plan.branch, 80)} on ${to}${others}`,
      `Into ${shownName(plan.base, 80)}${to === into ? "" : ` of ${into}`}`,
      ...notes,
      secret.length > 0 && `⚠️ These commits have what may hold secrets: ${namesOf(secret)}`,
    ].filter((it) => it !== false),
    canTakeAll: false,
  } satisfies Preview & Record<string, unknown>
})

const PUSH_CHANGED = "The work has changed since you saw it, so nothing was pushed."

type Work = (stopped: Effect.Effect<void>) => Effect.Effect<Outcome, Refusal>

/** Undefined if it would no longer do what was shown. */
const checkedCommit = Effect.fnUntraced(function* (view: ViewOf<"commit">, message: string) {
  const repository = yield* repositoryAt(view.root)
  const choice = yield* choiceIn(repository, view.all)
  const work: Work = (stopped) => commit(repository, choice, message || view.message, stopped)
  return choice.version === view.version ? work : undefined
})

const checkedPush = Effect.fnUntraced(function* ({ plan: shown, task }: ViewOf<"push">, title: string) {
  const { repository, plan } = yield* planFor(task === undefined ? { folder: shown.root } : { task })
  const work: Work = (stopped) =>
    pushAndOpen(repository, { ...plan, title: preview(title, 200) || plan.title }, stopped)
  const fields = [
    "head",
    "from",
    "remote",
    "address",
    "otherAddresses",
    "baseAddress",
    "branch",
    "base",
  ] as const
  return fields.every((name) => String(plan[name]) === String(shown[name])) ? work : undefined
})

const WORDS = {
  commit: {
    what: "the commit",
    running: "⏳ Committing. Your hooks may take a while.",
    cutShort: "⚠️ c3 restarted during the commit. To see whether it was made, send /diff",
    changed: CHANGED_SINCE,
  },
  push: {
    what: "the push",
    running: "⏳ Pushing.",
    cutShort:
      "⚠️ c3 restarted during the push, which may have arrived. It is safe to ask for the pull request again.",
    changed: PUSH_CHANGED,
  },
}

const contentOf = (
  id: string,
  view: ViewOf<"commit" | "push">,
  { isDone, text, output, url }: Outcome,
): Content => {
  const pieces: Array<Piece> = [`${isDone ? "✅" : "⚠️"} ${text}`]
  if (url) pieces.push("\n", link(url, url))
  if (output) pieces.push("\n", block(output))
  const again = commandButton("🔁 Try again", `/${view.kind === "commit" ? "commit" : "pr"} again ${id}`)
  const next = view.kind === "commit" ? [commandButton("🚀 Pull request", `/pr after ${id}`)] : []
  return { ...say(...pieces), buttons: buttonRows(isDone ? next : [again]) }
}

interface Options {
  /** Replaces the commit's message, or the pull request's title. */
  readonly message?: string
  /** The message that shows the preview. */
  readonly post?: OutboxId | undefined
}

/** Starts what the preview showed. `changed` says that it would now do something else, and `used` that it has been started before. */
export const ship = Effect.fnUntraced(function* (
  id: string,
  view: ViewOf<"commit" | "push">,
  options: Options,
) {
  const [views, runs] = yield* Effect.all([ViewRepo, Runs])
  if (yield* views.isUsed(id)) return { _tag: "used" } as const
  const message = yield* checkMessage(options.message ?? "")
  const work =
    view.kind === "commit" ? yield* checkedCommit(view, message) : yield* checkedPush(view, message)
  const { what, running, cutShort, changed } = WORDS[view.kind]
  if (!work) return { _tag: "changed", message: changed } as const
  yield* runs.requireRoom
  if (!(yield* views.use(id))) return { _tag: "used" } as const
  const fiber = yield* runs.start<Outcome>({
    route: view.route,
    post: options.post,
    what,
    running: () => say(running),
    cutShort: () => say(cutShort),
    work: (stopped) =>
      Effect.catchAll(work(stopped), (it) => Effect.succeed({ isDone: false, text: it.message })),
    show: (outcome) => contentOf(id, view, outcome),
  })
  return { _tag: "started", fiber } as const
})
