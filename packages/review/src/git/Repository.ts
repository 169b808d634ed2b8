// Runs git in two ways: to look, which writes nothing and starts no other program, and as the person would.
import { shortPath } from "@c3/util/Folders"
import { execute, type ProgramFailed } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { checkoutOf, gitEnvironment, UNATTENDED } from "@c3/work/tasks/Git"
import { Effect } from "effect"
import { hasRawBytes, listOf } from "./Names.ts"

const READ_TIMEOUT_MS = 60_000
const MAX_OUTPUT = 32 * 2 ** 20
/** Hooks may run a test suite. */
const WRITE_TIMEOUT_MS = 10 * 60_000
const STDERR_KEPT = 1200

export const NO_PROGRAMS = ["--no-ext-diff", "--no-textconv"]

const SETTINGS = ["diff.suppressBlankEmpty=false", "log.showSignature=false", "i18n.logOutputEncoding=UTF-8"]
/** A partial clone would otherwise fetch what it lacks, through whatever program its remote names. */
const OFFLINE = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" }

interface ReadOptions {
  readonly input?: Uint8Array
  /** Pathspecs, which are taken literally. */
  readonly paths?: ReadonlyArray<string>
  /** Git is stopped once it has printed about this many bytes, and what came until then is returned. */
  readonly upTo?: number
}

export interface Repository {
  readonly root: string
  readonly read: (args: ReadonlyArray<string>, options?: ReadOptions) => Effect.Effect<Buffer, Refusal>
  /** The output as one trimmed text. Undefined if git fails or prints nothing, which for many commands means no. */
  readonly ask: (...args: ReadonlyArray<string>) => Effect.Effect<string | undefined>
}

const reader = (root: string, variables: Record<string, string>): Repository => {
  const read: Repository["read"] = (args, { input, paths = [], upTo } = {}) => {
    const settings = [...UNATTENDED, ...SETTINGS.flatMap((it) => ["-c", it])]
    const git = ["-C", root, "--no-optional-locks", "--literal-pathspecs", ...settings, ...args]
    const options = {
      env: { ...gitEnvironment(), ...OFFLINE, ...variables },
      ownGroup: true,
      timeout: READ_TIMEOUT_MS,
      maxOutput: upTo ?? MAX_OUTPUT,
    }
    // Node can pass only UTF-8 as an argument.
    const run = paths.some(hasRawBytes)
      ? execute(["xargs", "-0", "git", ...git, "--"], { ...options, input: listOf(paths) })
      : execute(["git", ...git, ...(paths.length > 0 ? ["--", ...paths] : [])], { ...options, input })
    return Effect.matchEffect(run, {
      onSuccess: ({ stdout }) => Effect.succeed(stdout),
      onFailure: ({ reason, stdout, message }) =>
        reason === "overflow" && upTo !== undefined
          ? Effect.succeed(stdout)
          : refuse(`Git could not read ${shortPath(root)}. ${message}`),
    })
  }
  const ask: Repository["ask"] = (...args) =>
    Effect.match(read(args), {
      onSuccess: (it) => it.toString().trim() || undefined,
      onFailure: () => undefined,
    })
  return { root, read, ask }
}

/** Git has no switch for clean filters, so each one that is configured is set to nothing. */
export const repositoryAt = Effect.fnUntraced(function* (root: string) {
  const keys = yield* reader(root, {}).ask("config", "-z", "--name-only", "--get-regexp", "^filter\\.")
  const filters = (keys ?? "").split("\0").filter(Boolean)
  const blanks = filters.flatMap((key, index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, key.endsWith(".required") ? "false" : ""],
  ])
  const variables = filters.length > 0 ? [["GIT_CONFIG_COUNT", String(filters.length)], ...blanks] : []
  return reader(root, Object.fromEntries(variables) as Record<string, string>)
})

/** The repository that holds this folder. */
export const repositoryOf = (folder: string): Effect.Effect<Repository, Refusal> =>
  checkoutOf(folder).pipe(
    Effect.mapError(({ message }) =>
      refuse(`Git has nothing to show for ${shortPath(folder)}. ${message} To see its files, send /file`),
    ),
    Effect.flatMap(repositoryAt),
  )

export const commitAt = (repository: Repository, revision: string): Effect.Effect<string | undefined> =>
  repository.ask("rev-parse", "-q", "--verify", `${revision}^{commit}`)

/** What the first commit is compared with. Its id depends on the repository's hash function. */
export const emptyTree = ({ read }: Repository): Effect.Effect<string, Refusal> =>
  Effect.map(read(["hash-object", "-t", "tree", "--stdin"]), (id) => id.toString().trim())

/** Runs a program with the person's own settings, hooks and logins, but with nobody there to answer a prompt. */
export const asPerson = (
  root: string,
  line: Parameters<typeof execute>[0],
  { input, env }: { readonly input?: Uint8Array | string; readonly env?: Record<string, string> } = {},
): Effect.Effect<string, ProgramFailed> =>
  Effect.map(
    execute(line, {
      cwd: root,
      input,
      env: { ...gitEnvironment(), GIT_EDITOR: ":", NO_COLOR: "1", ...env },
      ownGroup: true,
      timeout: WRITE_TIMEOUT_MS,
      stderrKept: STDERR_KEPT,
    }),
    ({ stdout }) => stdout.toString().trim(),
  )
