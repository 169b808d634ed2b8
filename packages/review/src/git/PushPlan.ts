// Works out what a pull request would push, where to, and under which name.
import { refuse } from "@c3/util/Refusal"
import { preview, shorten } from "@c3/util/Text"
import { slugOf } from "@c3/work/tasks/CommitMessages"
import { Effect, Schema } from "effect"
import { commitsSince } from "./Changes.ts"
import { forgeAt, withoutCredentials } from "./Forge.ts"
import { defaultBranchOf, exists, pushRemoteOf, remotesOf } from "./Remotes.ts"
import type { Repository } from "./Repository.ts"

/** Stored as JSON, so new fields must be optional. */
export const PushPlan = Schema.Struct({
  root: Schema.String,
  head: Schema.String,
  remote: Schema.String,
  /** Where the push goes, and the project that gets the pull request. They differ for a fork. Neither has a password. */
  address: Schema.String,
  baseAddress: Schema.String,
  /** Git pushes to each address that the remote has. */
  otherAddresses: Schema.optional(Schema.Array(Schema.String)),
  branch: Schema.String,
  base: Schema.String,
  /** The checkout's branch, and whether it moves to the new one. Absent for a task. */
  checkout: Schema.optional(Schema.Struct({ branch: Schema.optional(Schema.String), moves: Schema.Boolean })),
  from: Schema.String,
  count: Schema.Number,
  subjects: Schema.Array(Schema.String),
  title: Schema.String,
  body: Schema.String,
})
export type PushPlan = typeof PushPlan.Type

interface TaskSource {
  readonly head: string
  readonly task: number
  readonly from: string
  /** The branch that it started from. */
  readonly target: string | undefined
  readonly goal: string
  /** Its agent's own words for the change. */
  readonly subject: string | undefined
}
type Source = TaskSource | { readonly head: string; readonly branch: string | undefined }

const MAX_BODY = 20_000

/** As it is written, unless that is an abbreviation that only git can expand. */
const addressOf = Effect.fnUntraced(function* ({ ask }: Repository, remote: string, forPush: boolean) {
  const pushed = forPush ? yield* ask("config", "--get", `remote.${remote}.pushurl`) : undefined
  const written = pushed ?? (yield* ask("config", "--get", `remote.${remote}.url`)) ?? ""
  const expanded = forgeAt(written) ? written : yield* ask("remote", "get-url", "--", remote)
  return withoutCredentials(expanded ?? written)
})

/** All but the last, which is the one that `addressOf` gives. */
const otherAddressesOf = Effect.fnUntraced(function* ({ ask }: Repository, remote: string) {
  const all = (key: string) => ask("config", "--get-all", `remote.${remote}.${key}`)
  const others = ((yield* all("pushurl")) ?? (yield* all("url")) ?? "").split("\n").slice(0, -1)
  return others.length > 0 ? others.map(withoutCredentials) : undefined
})

const freeName = Effect.fnUntraced(function* (repository: Repository, remote: string, slug: string) {
  for (let attempt = 1; ; attempt++) {
    const name = attempt === 1 ? slug : `${slug}-${attempt}`
    const places = [`refs/heads/${name}`, `refs/remotes/${remote}/${name}`]
    if ((yield* repository.ask("for-each-ref", "--count=1", ...places)) === undefined) return name
  }
})

/** The first commit's subject and body, which stay the same when more commits follow. */
const firstCommit = Effect.fnUntraced(function* ({ ask }: Repository, from: string, head: string) {
  const ids = yield* ask("rev-list", "--no-merges", "--first-parent", `${from}..${head}`, "--")
  const text = yield* ask("log", "-1", "--format=%s%n%b", ids?.split("\n").at(-1) ?? head, "--")
  const [subject = "", ...body] = (text ?? "").split("\n")
  return { subject, body: body.join("\n").trim() }
})

export const planPush = Effect.fnUntraced(function* (repository: Repository, source: Source) {
  const { head } = source
  const current = "task" in source ? source.target : source.branch
  const remote = yield* pushRemoteOf(repository, current)
  if (remote === undefined)
    return yield* refuse("This repository has no remote to push to. Add one: /sh git remote add origin URL")
  const isFork =
    (yield* remotesOf(repository)).includes("upstream") && (yield* defaultBranchOf(repository, "upstream"))
  const baseRemote = isFork ? "upstream" : remote
  const isOnRemote = "task" in source && (yield* exists(repository, `refs/remotes/${baseRemote}/${current}`))
  const base = isOnRemote ? current : yield* defaultBranchOf(repository, baseRemote)
  if (base === undefined)
    return yield* refuse(
      `c3 knows of no branch on ${remote} to merge into. If it has one, send: /sh git fetch ${remote} && git remote set-head ${remote} --auto`,
    )
  const from = yield* repository.ask("merge-base", head, `refs/remotes/${baseRemote}/${base}`)
  if (from === undefined)
    return yield* refuse(`This work has no history in common with ${baseRemote}/${base}.`)
  const commits = yield* commitsSince(repository, base, from, head)
  if (!commits)
    return yield* refuse(
      `There is no commit that ${baseRemote}/${base} lacks. Commit your changes first: /commit`,
    )

  const first = yield* firstCommit(repository, "task" in source ? source.from : from, head)
  const moves = current === undefined || current === base
  // A task's goal never changes, so a later push finds the same branch and its pull request.
  const slug = slugOf("task" in source ? source.goal : first.subject) || "changes"
  const subject = ("task" in source && source.subject) || first.subject
  const branch =
    "task" in source ? `${slug}-${source.task}` : moves ? yield* freeName(repository, remote, slug) : current
  const list = commits.subjects.toReversed().map((it) => `- ${it}`)
  return {
    root: repository.root,
    head,
    remote,
    address: yield* addressOf(repository, remote, true),
    otherAddresses: yield* otherAddressesOf(repository, remote),
    baseAddress: yield* addressOf(repository, baseRemote, !isFork),
    branch,
    base,
    checkout: "task" in source ? undefined : { branch: current, moves },
    from,
    count: commits.count,
    subjects: commits.subjects,
    title: preview(subject, 200) || branch,
    body: shorten(commits.count === 1 ? first.body : list.join("\n"), MAX_BODY),
  } satisfies PushPlan
})
