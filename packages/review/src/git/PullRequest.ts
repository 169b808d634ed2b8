// Pushes a planned branch, and opens its pull request with the person's own gh.
import type { ProgramFailed } from "@c3/util/Processes"
import { preview } from "@c3/util/Text"
import { Effect, Either, Option, Schema } from "effect"
import type { Outcome } from "../Api.ts"
import { compareLink, forgeAt, ownerOf, withoutCredentials } from "./Forge.ts"
import type { PushPlan } from "./PushPlan.ts"
import { asPerson, type Repository } from "./Repository.ts"

const NEEDS_LOGIN = 4
const STOPPED = "You stopped the push. It may have arrived, but no pull request was opened."
const GH_UNATTENDED = { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1" }

const decodeOpen = Schema.decodeOption(
  Schema.parseJson(
    Schema.Array(
      Schema.Struct({
        url: Schema.String,
        isCrossRepository: Schema.optional(Schema.Boolean),
        headRepositoryOwner: Schema.optional(Schema.NullOr(Schema.Struct({ login: Schema.String }))),
      }),
    ),
  ),
)

const lastLinkIn = (text: string): string | undefined => text.match(/https?:\/\/\S+/g)?.at(-1)

const whyNotPushed = ({ remote, branch }: PushPlan, { stdout, message }: ProgramFailed): Outcome => {
  const isBehind = /^!.*\((non-fast-forward|fetch first)\)$/m.test(stdout.toString())
  const text = isBehind
    ? `Nothing was pushed: ${remote}/${branch} has commits that this work lacks, and c3 never forces a push. Merge them in first.`
    : "Nothing was pushed. Git, the remote or your pre-push hook refused:"
  // A hook's standard output comes among git's own lines.
  const said = stdout
    .toString()
    .slice(-1000)
    .replace(/^(To .*|Done)$\n?/gm, "")
  return { isDone: false, text, output: isBehind ? undefined : withoutCredentials(said + message) }
}

/** Comes before the push, as many hooks refuse one from the default branch. No file changes. */
const moveToBranch = ({ root, branch, checkout }: PushPlan): Effect.Effect<ReadonlyArray<string>> =>
  checkout?.moves
    ? Effect.match(asPerson(root, ["git", "switch", "--quiet", "--no-track", "-c", branch]), {
        onSuccess: () => [`The checkout is now on ${branch}.`],
        onFailure: ({ message }) => [
          `Git had trouble moving the checkout to ${branch}: ${preview(message, 300)}`,
        ],
      })
    : Effect.succeed([])

const trackRemote = Effect.fnUntraced(function* (
  { ask }: Repository,
  { root, remote, branch, checkout }: PushPlan,
) {
  if (!checkout || (yield* ask("config", "--get", `branch.${branch}.merge`))) return
  const upstream = `--set-upstream-to=refs/remotes/${remote}/${branch}`
  yield* Effect.ignore(asPerson(root, ["git", "branch", "--quiet", upstream, branch]))
})

const open = Effect.fnUntraced(function* (plan: PushPlan): Effect.fn.Return<Omit<Outcome, "isDone">> {
  const { root, branch, base, title, body } = plan
  const [source, target] = [forgeAt(plan.address), forgeAt(plan.baseAddress)]
  const url = source && target && compareLink(source, branch, target, base)
  if (source?.kind === "gitlab") return { text: "Open the merge request here:", url }

  const forkOwner = source && target && source.project !== target.project ? ownerOf(source) : undefined
  const repo = target ? ["--repo", `${target.host}/${target.project}`] : []
  const gh = (args: ReadonlyArray<string>, input = "") =>
    Effect.either(asPerson(root, ["gh", "pr", ...args, ...repo], { env: GH_UNATTENDED, input }))

  const fields = "url,isCrossRepository,headRepositoryOwner"
  const listed = yield* gh(["list", "--head", branch, "--state", "open", "--json", fields])
  // Anyone's fork can have a branch of this name.
  const existing = Option.getOrElse(Option.flatMap(Either.getRight(listed), decodeOpen), () => []).find(
    (it) =>
      forkOwner
        ? it.headRepositoryOwner?.login.toLowerCase() === forkOwner.toLowerCase()
        : !it.isCrossRepository,
  )
  if (existing) return { text: "Its pull request was open already:", url: lastLinkIn(existing.url) }

  const head = forkOwner ? `${forkOwner}:${branch}` : branch
  const made = yield* gh(
    ["create", "--base", base, "--head", head, "--title", title, "--body-file", "-"],
    body,
  )
  if (Either.isRight(made)) return { text: "The pull request is open:", url: lastLinkIn(made.right) }
  const { reason, exitCode, message } = made.left
  const isExpected = reason === "missing" || exitCode === NEEDS_LOGIN
  const why = reason === "missing" ? "is not installed" : isExpected ? "is not logged in" : "failed"
  return {
    text: `No pull request is open yet, as gh ${why}. Open it ${url ? "here:" : "on the project's site."}`,
    output: isExpected ? undefined : withoutCredentials(message),
    url,
  }
})

/** It runs in the person's checkout, also for a task, so the hooks and settings are theirs. It never forces. */
export const pushAndOpen = Effect.fnUntraced(function* (
  repository: Repository,
  plan: PushPlan,
  stopped: Effect.Effect<void>,
): Effect.fn.Return<Outcome> {
  const { root, remote, head, branch } = plan
  const orStopped = <A>(work: Effect.Effect<A>) => Effect.raceFirst(work, Effect.as(stopped, undefined))
  const push = ["push", "--porcelain", "--no-follow-tags", "--", remote, `${head}:refs/heads/${branch}`]
  const moved = yield* moveToBranch(plan)
  const pushed = yield* orStopped(Effect.either(asPerson(root, ["git", ...push])))
  if (!pushed || Either.isLeft(pushed)) {
    const failure = pushed ? whyNotPushed(plan, pushed.left) : { isDone: false, text: STOPPED }
    return { ...failure, text: [...moved, failure.text].join("\n") }
  }
  yield* trackRemote(repository, plan)
  const opened = (yield* orStopped(open(plan))) ?? {
    text: "You stopped gh, which may have opened the pull request.",
  }
  return {
    ...opened,
    isDone: true,
    text: [`Pushed ${branch} to ${remote}.`, ...moved, opened.text].join("\n"),
  }
})
