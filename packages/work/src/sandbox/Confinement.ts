// Decides where c3 runs code that an agent may have written: in the sandbox, freely, or only after a tap.
import { Agents } from "@c3/agents/Agents"
import { cleanEnvironment } from "@c3/agents/Launcher"
import { Managed } from "@c3/agents/Managed"
import { nodeOf, Paths } from "@c3/core/runtime/Paths"
import { isInside } from "@c3/util/Containment"
import { temporaryFolder } from "@c3/util/Files"
import { shortPath } from "@c3/util/Folders"
import { HOST_FOLDERS, OTHER_HOST_SETTINGS } from "@c3/util/HostSettings"
import { execute } from "@c3/util/Processes"
import { shellWord } from "@c3/util/Programs"
import { ON_WINDOWS, SYSTEM } from "@c3/util/system/Platform"
import { preview } from "@c3/util/Text"
import { Context, Data, Effect, Either, Layer } from "effect"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { askGit, namesIn } from "../tasks/Git.ts"
import { cwdOf, type Task } from "../tasks/Task.ts"
import { readRecord, submodulesIn, updateRecord } from "../worktrees/WorktreeRecord.ts"

/** The message says why there is none, and what to install. */
export class NoSandbox extends Data.TaggedError("NoSandbox")<{ readonly message: string }> {}

/** The program and first arguments that run a shell command in the sandbox. */
export type Wrapper = readonly [program: string, ...args: Array<string>]

const SCRIPT = fileURLToPath(new URL("sandbox.mjs", import.meta.url))
const INSTALL = SYSTEM === "linux" ? " It needs bubblewrap, socat and ripgrep." : ""

const IN_EACH_PROJECT = {
  /** These make other programs run code. */
  readOnlyNames: [".git", ".gitmodules", ".vscode", ".idea", ...HOST_FOLDERS, ...OTHER_HOST_SETTINGS],
  /** These stay read-only even where they do not exist yet. */
  reservedNames: HOST_FOLDERS,
}

const PROGRAM_KEYS = String.raw`^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$`
/** These run nothing from the worktree, and need the repository's own folder or the network. */
const HARMLESS = /^(cat|true|("?(\/[^\s"]*\/)?git-(lfs|crypt)"?|git lfs) [\w -]*(%f)?)$/
const PLACEHOLDER = /%[fOABLPSXY]/g
const REFUSE_FILTER = "echo 'This repository has a git filter, which needs a sandbox or your tap.' >&2; false"

/** Git fills in its placeholders, so they become arguments of the wrapped command. */
const wrapForGit = (wrapper: Wrapper, key: string, command: string): string => {
  if (key.endsWith(".process")) return [...wrapper, command].map(shellWord).join(" ")
  const placeholders = [...new Set(command.match(PLACEHOLDER))]
  const inner = command.replace(PLACEHOLDER, (it) => `"$${placeholders.indexOf(it) + 1}"`)
  return [
    ...wrapper.map((it) => shellWord(it).replaceAll("%", "%%")),
    shellWord(inner),
    ...placeholders,
  ].join(" ")
}

const make = Effect.gen(function* () {
  const agents = yield* Agents
  const managed = yield* Managed
  const node = nodeOf(yield* Paths)
  /** Only a success is kept, so that installing what was missing needs no restart. */
  let works = false

  const wrapperWith = (
    writable: string,
    unreadable: ReadonlyArray<string>,
    hosts: ReadonlyArray<string>,
  ): Wrapper => {
    const readOnly = submodulesIn(writable).map(({ name }) => join(writable, name, ".git"))
    return [node, SCRIPT, JSON.stringify({ writable, readOnly, unreadable, hosts, ...IN_EACH_PROJECT })]
  }

  const probe = Effect.gen(function* () {
    const cwd = yield* temporaryFolder("c3-probe-")
    yield* execute([...wrapperWith(cwd, [], []), "true"], {
      cwd,
      env: cleanEnvironment(process.env),
      ownGroup: true,
    })
    works = true
  }).pipe(
    Effect.scoped,
    Effect.mapError(
      ({ message }) =>
        new NoSandbox({ message: `The sandbox does not work here (${preview(message, 200)}).${INSTALL}` }),
    ),
  )

  /** Undefined if the task's code may run freely. */
  const wrapperFor = Effect.fnUntraced(function* (task: Task) {
    const agent = yield* agents.get(task.agent)
    if (agent.auto || task.letOut) return undefined
    if (ON_WINDOWS) return yield* new NoSandbox({ message: "c3 has no sandbox on Windows." })
    const folder = task.worktree?.path ?? task.directory
    const { denied, hosts } = yield* managed.sandboxRules(agent, cwdOf(task))
    const unreadable = [...denied.c3, ...denied.keys]
    if (unreadable.some((it) => isInside(folder, it)))
      return yield* new NoSandbox({
        message: `${shortPath(folder)} holds your keys or c3's files, so a sandbox there would protect little.`,
      })
    if (!works) yield* probe
    return wrapperWith(folder, unreadable, hosts)
  })

  /** A filter or merge driver is the person's own command, but it may run a script in the worktree. */
  const guardGit = Effect.fnUntraced(function* (task: Task) {
    if (!task.worktree) return
    const { checkout, path } = task.worktree
    const listed = namesIn((yield* askGit(checkout, "config", "-z", "--get-regexp", PROGRAM_KEYS)) ?? "")
    const programs = new Map(listed.map((it) => [it.split("\n", 1).join(), it.slice(it.indexOf("\n") + 1)]))
    const risky = [...programs].filter(([, command]) => command !== "" && !HARMLESS.test(command))
    const place = risky.length > 0 ? yield* Effect.either(wrapperFor(task)) : undefined
    const wrapper = place && Either.getOrUndefined(place)
    const isFree = !wrapper && !(place && Either.isLeft(place))
    const gitSettings = (isFree ? [] : risky).flatMap(([key, command]) => {
      const setting = `${key}=${wrapper ? wrapForGit(wrapper, key, command) : REFUSE_FILTER}`
      if (key.startsWith("merge.")) return [setting]
      // Git would otherwise commit a file unfiltered when its filter fails. A required filter needs both directions.
      const filter = key.slice(0, key.lastIndexOf("."))
      const missing = ["clean", "smudge"].filter((it) => !programs.get(`${filter}.${it}`))
      return [setting, `${filter}.required=true`, ...missing.map((it) => `${filter}.${it}=cat`)]
    })
    if (gitSettings.join() !== readRecord(path)?.gitSettings.join())
      yield* updateRecord(path, { gitSettings })
  })

  return { wrapperFor, guardGit }
})

export class Confinement extends Context.Tag("c3/work/Confinement")<
  Confinement,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Confinement, make)
}
