// What every host's installer is: it plans its changes, and this file reports and applies them.
import { nodeOf, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { findProgram } from "@c3/util/Programs"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { isAbsolute, join } from "node:path"
import { pathToFileURL } from "node:url"

const PAST = {
  add: "Added",
  allow: "Allowed",
  enable: "Enabled",
  remove: "Removed",
  turn: "Turned",
  update: "Updated",
  write: "Wrote",
}

/** Reads as a sentence, such as "write" and "the plugin to /a/b". */
export type Change = readonly [verb: keyof typeof PAST, what: string]

/** Making a plan changes nothing and does not run the host. */
export interface Plan {
  readonly changes: ReadonlyArray<Change | false>
  /** Shown after the changes, in a dry run too. */
  readonly notes?: ReadonlyArray<string | false>
  /** Returns what the person should do next. It runs even with no changes, and must be safe to repeat. */
  readonly apply: Effect.Effect<ReadonlyArray<string> | void, Refusal>
}

export const NO_CHANGES: Plan = { changes: [], apply: Effect.void }

/** The person's environment: PATH finds the host, and HOME or the host's own variables find its config. */
type Env = NodeJS.ProcessEnv
type IsStale = (path: string) => boolean
type Direction = "install" | "uninstall"

export interface InstallerSpec extends Record<
  Direction,
  (paths: Paths["Type"], env: Env) => Effect.Effect<Plan, Refusal>
> {
  /** The word in `c3 install HOST`. */
  readonly host: string
  readonly label: string
  /** The host is on this machine if its program is on PATH or its folder exists. */
  readonly program?: string
  /** The version that the tests with the real host run. */
  readonly tested?: string
  readonly folder?: (env: Env) => string
  /** What an earlier c3 did not install, and the plan that leaves it out. A host works without it. */
  readonly newer?: { readonly gives: string; readonly without: InstallerSpec["install"] } | undefined
  /**
   * Replaces a stale path to Node or c3 in the entries that belong to these `paths`. It adds nothing, so what the
   * person has removed stays removed. Returns whether it changed anything.
   */
  readonly repoint: (paths: Paths["Type"], env: Env, isStale: IsStale) => Effect.Effect<boolean, Refusal>
}

export const makeInstaller = (spec: InstallerSpec) => {
  const { host, label, program, tested, folder } = spec
  const plan = Effect.fnUntraced(function* (direction: Direction, env: Env = process.env) {
    const planned = yield* spec[direction](yield* Paths, env)
    return { ...planned, changes: planned.changes.filter((change) => change !== false) }
  })
  /** Returns the lines to print. */
  const run = (direction: Direction) =>
    Effect.fnUntraced(function* ({ dryRun = false, env = process.env } = {}) {
      const { changes, notes = [], apply } = yield* plan(direction, env)
      return [
        changes.length === 0 && `c3 is ${direction === "install" ? "already" : "not"} installed in ${label}.`,
        ...changes.map(([verb, what]) => `${dryRun ? `Would ${verb}` : PAST[verb]} ${what}.`),
        ...notes,
        ...(dryRun ? [] : ((yield* apply) ?? [])),
      ].filter((line) => line !== false)
    })
  return {
    host,
    label,
    program,
    tested,
    install: run("install"),
    uninstall: run("uninstall"),
    isPresent: () =>
      Boolean((program && findProgram(program, process.env)) || (folder && existsSync(folder(process.env)))),
    /** Whether uninstalling would change anything. */
    isWired: Effect.map(plan("uninstall"), ({ changes }) => changes.length > 0),
    /** Whether installing would succeed and change nothing. */
    isCurrent: Effect.isSuccess(Effect.filterOrFail(plan("install"), ({ changes }) => changes.length === 0)),
    /** What installing again would give a host whose wiring is otherwise sound. */
    wouldGain: Effect.gen(function* () {
      if (!spec.newer) return undefined
      const { changes } = yield* spec.newer.without(yield* Paths, process.env)
      return changes.some(Boolean) ? undefined : spec.newer.gives
    }),
    repoint: (env: Env, isStale: IsStale) =>
      Effect.flatMap(Paths, (paths) => spec.repoint(paths, env, isStale)),
  }
}

export type Installer = ReturnType<typeof makeInstaller>

/** How a host starts c3's MCP server. */
export const adapterCommand = (paths: Paths["Type"], args: ReadonlyArray<string> = []) => ({
  command: nodeOf(paths),
  args: [paths.launcher, "adapter", ...args],
})

/** The same with c3's folders, for an entry that can hold variables. */
export const adapterLaunch = (paths: Paths["Type"], args?: ReadonlyArray<string>) => ({
  ...adapterCommand(paths, args),
  env: pinnedEnvironment(paths),
})

/** The address of a built file. It goes by the launcher, whose path outlasts an upgrade where that of `dist` may not. */
export const builtFileUrl = (paths: Paths["Type"], name: string): string =>
  pathToFileURL(join(paths.launcher, "../../dist", name)).href

/** The file that lists what installing added, so that uninstalling removes only that. */
export const recordFile = (paths: Paths["Type"], host: string): string => join(paths.state, "installed", host)

export const nameTaken = (where: string, what: string, fix: string): Refusal =>
  refuse(`${where} already has another ${what}, perhaps from the Go C3. ${fix}, and try again.`)

/** Whether a command line that runs c3's launcher names a stale path for it, or for the Node before it. */
export const runsStale = (words: ReadonlyArray<unknown>, isStale: IsStale): boolean => {
  const at = words.findIndex((word) => /[/\\]c3\.cjs$/.test(String(word)))
  return (
    at > 0 && words.slice(at - 1, at + 1).some((word) => isAbsolute(String(word)) && isStale(String(word)))
  )
}
