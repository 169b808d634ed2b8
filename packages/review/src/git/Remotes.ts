// Which remote a branch goes to, and which branch work is compared with.
import { Effect } from "effect"
import { commitAt, type Repository } from "./Repository.ts"

const USUAL_DEFAULTS = ["main", "master", "trunk", "develop"]

export const remotesOf = ({ ask }: Repository): Effect.Effect<ReadonlyArray<string>> =>
  Effect.map(ask("remote"), (names) => names?.split("\n") ?? [])

/** The remote that `git push` would choose. */
export const pushRemoteOf = Effect.fnUntraced(function* (repository: Repository, branch: string | undefined) {
  const remotes = yield* remotesOf(repository)
  if (remotes.length <= 1) return remotes[0]
  const keys = [
    branch && `branch.${branch}.pushRemote`,
    "remote.pushDefault",
    branch && `branch.${branch}.remote`,
  ]
  for (const key of keys) {
    const name = key && (yield* repository.ask("config", "--get", key))
    if (name && remotes.includes(name)) return name
  }
  return remotes.includes("origin") ? "origin" : remotes[0]
})

export const exists = (repository: Repository, ref: string): Effect.Effect<boolean> =>
  Effect.map(commitAt(repository, ref), (id) => id !== undefined)

/** The default branch of a remote, as far as the last fetch shows. With no remote, that of the checkout. */
export const defaultBranchOf = Effect.fnUntraced(function* (
  repository: Repository,
  remote: string | undefined,
) {
  const prefix = remote === undefined ? "refs/heads/" : `refs/remotes/${remote}/`
  const named = remote && (yield* repository.ask("symbolic-ref", "-q", `${prefix}HEAD`))
  for (const name of named ? [named.slice(prefix.length), ...USUAL_DEFAULTS] : USUAL_DEFAULTS)
    if (yield* exists(repository, prefix + name)) return name
  return undefined
})

/** What a branch's commits are new to: its copy on the remote, its upstream, or else the default branch. */
export const baseOf = Effect.fnUntraced(function* (repository: Repository, branch: string | undefined) {
  const remote = yield* pushRemoteOf(repository, branch)
  const found = (ref: string) => ({ ref, name: ref.replace(/^refs\/(heads|remotes)\//, "") })
  const own = `refs/remotes/${remote}/${branch}`
  if (remote && branch && (yield* exists(repository, own))) return found(own)
  const upstream = branch && (yield* repository.ask("rev-parse", "--symbolic-full-name", "@{upstream}"))
  if (upstream) return found(upstream)
  const onRemote = remote && (yield* defaultBranchOf(repository, remote))
  if (onRemote) return found(`refs/remotes/${remote}/${onRemote}`)
  const local = yield* defaultBranchOf(repository, undefined)
  return local === undefined ? undefined : found(`refs/heads/${local}`)
})

/** False with no remote, and on a default branch that has nothing new. */
export const isWorthPushing = Effect.fnUntraced(function* (
  repository: Repository,
  branch: string | undefined,
  isAhead: boolean,
) {
  const remote = yield* pushRemoteOf(repository, branch)
  if (remote === undefined) return false
  return isAhead || (branch !== undefined && branch !== (yield* defaultBranchOf(repository, remote)))
})
