// Confines Claude Code's commands with its own sandbox, and tells which of them would leave it.
import type { Settings } from "@anthropic-ai/claude-agent-sdk"
import type { Program } from "@c3/core/ports/Program"
import {
  crashed,
  type Denied,
  type Launch,
  type Runner,
  runnerError,
  type RunnerError,
} from "@c3/core/ports/Runner"
import { isInside } from "@c3/util/Containment"
import { realPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { homeOf, SYSTEM } from "@c3/util/system/Platform"
import { Effect } from "effect"
import { join, resolve } from "node:path"
import { checkBubblewrap } from "../../shared/Bubblewrap.ts"
import { stringsOf, table, type Table } from "../../shared/FolderSettings.ts"
import { protectedPathsOf } from "../../shared/ProtectedPaths.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"
import { openIdle } from "./Account.ts"
import { mayCover } from "./AskRules.ts"
import { optional } from "./Query.ts"
import type { HostQuery } from "./StreamJson.ts"

export const LOGIN_VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]

/** The host guards these names on Linux by mounting /dev/null on them, and pytest 7 fails when it meets one. */
const PLACEHOLDER_NOTE =
  "In the sandbox, names such as .bashrc and .gitconfig appear in your folder as device files. They are not part of the project. " +
  "If a tool fails on them, as pytest can when it collects tests, give it the folders to look in, as in `pytest tests`."

/** The settings in force, by where each comes from. It fails unless the sandbox is on. */
const sandboxedSources = Effect.fnUntraced(function* (
  query: HostQuery,
): Effect.fn.Return<ReadonlyArray<Table>, RunnerError> {
  const { effective, sources } = table(yield* optional(() => query.getSettings()))
  if (table(table(effective).sandbox).enabled === true && Array.isArray(sources))
    return sources.map(table).filter(({ source }) => source !== "flagSettings")
  return yield* runnerError(
    "missing",
    "Claude Code did not turn its sandbox on. Update it, and check that your organization's settings allow the sandbox.",
  )
})

export const checkSandbox: NonNullable<Runner["checkSandbox"]> = Effect.fnUntraced(function* (program) {
  if (SYSTEM === "linux") yield* checkBubblewrap(program.env, ["socat"])
  else if (SYSTEM !== "macOS")
    return yield* refuse(
      "c3 can use Claude Code's sandbox on Linux and macOS only. On Windows, run c3 in WSL 2.",
    )
  yield* openIdle(program, { sandbox: { enabled: true, failIfUnavailable: true } }).pipe(
    Effect.flatMap(sandboxedSources),
    Effect.mapError(({ message }) => refuse(message)),
    Effect.scoped,
  )
})

const rulesFor = (settings: Table, tools: RegExp): ReadonlyArray<string> =>
  stringsOf(table(settings.permissions).allow).flatMap((rule) => {
    const [, tool = "", content] = /^(\w+)\((.*)\)$/s.exec(rule) ?? []
    return content !== undefined && tools.test(tool) ? content : []
  })

/** The host's sandbox also writes wherever these let its file tools write. */
const editableIn = (settings: Table): ReadonlyArray<string> => [
  ...stringsOf(table(settings.permissions).additionalDirectories),
  ...rulesFor(settings, /^(Edit|Write)$/).map((pattern) =>
    pattern.replace(/^\/\//, "/").replace(/[*?[].*/s, ""),
  ),
]

/** These cannot open the sandbox, or c3's own settings replace them. */
const HARMLESS =
  /^(enabled|failIfUnavailable|autoAllowBashIfSandboxed|allowUnsandboxedCommands|deny(Read|Write)?|deniedDomains)$/

const opensSandbox = (block: unknown): boolean =>
  Object.entries(table(block)).some(([key, value]) =>
    key === "filesystem" || key === "network" ? opensSandbox(value) : !HARMLESS.test(key),
  )

/** The hosts in the local settings are those that the person has allowed at the desk. */
const widens = ({ source, settings }: Table): boolean =>
  (source === "projectSettings" || source === "localSettings") &&
  (opensSandbox(table(settings).sandbox) ||
    editableIn(table(settings)).length > 0 ||
    (source === "projectSettings" && rulesFor(table(settings), /^WebFetch$/).length > 0))

export const makeSandbox = Effect.fnUntraced(function* (
  { env, cwd }: Program,
  { writable, temp }: NonNullable<Launch["sandbox"]>,
  denied: Denied,
) {
  const guarded = yield* protectedPathsOf(writable)
  const isApart = (path: string): boolean =>
    [...writable, temp].every((it) => !isInside(path, it) && !isInside(it, path))
  const sharedByDefault = [
    join(configFolder(env), "debug"),
    join(homeOf(env), ".npm", "_logs"),
    "/tmp/claude",
  ]
  let excluded: ReadonlyArray<string> = []
  let mayLeave = false

  const settingsWith = (readOnly: ReadonlyArray<string>): NonNullable<Settings["sandbox"]> => ({
    enabled: true,
    failIfUnavailable: true,
    // It asks c3 about each command, so that the policy and /audit see them all.
    autoAllowBashIfSandboxed: false,
    // While this is false, the host ignores all in the repository's settings that would open the sandbox.
    allowUnsandboxedCommands: mayLeave,
    allowNestedUserNamespaces: false,
    network: { allowAllUnixSockets: false },
    credentials: { envVars: [...LOGIN_VARIABLES, "C3_SESSION"].map((name) => ({ name, mode: "deny" })) },
    filesystem: {
      disabled: false,
      allowWrite: [...writable],
      denyWrite: [...guarded, ...[...sharedByDefault, ...readOnly].map(realPath).filter(isApart)],
      denyRead: [...denied.c3, ...denied.keys],
    },
  })

  return {
    variables: { CLAUDE_CODE_TMPDIR: temp },
    settings: settingsWith([]),
    /** For the model. */
    note: SYSTEM === "linux" ? PLACEHOLDER_NOTE : undefined,
    /** Call it before the first prompt. It lets commands ask to leave, unless that would let the repository widen the sandbox. */
    confirm: Effect.fnUntraced(function* (query: HostQuery): Effect.fn.Return<void, RunnerError> {
      const sources = yield* sandboxedSources(query)
      const all = sources.map(({ settings }) => table(settings))
      mayLeave =
        !sources.some(widens) && all.every(({ sandbox }) => table(sandbox).allowUnsandboxedCommands !== false)
      excluded = sources
        .filter((it) => !widens(it))
        .flatMap(({ settings }) => stringsOf(table(table(settings).sandbox).excludedCommands))
      const readOnly = all.flatMap(editableIn).map((it) => it.replace(/^~(?=\/|$)/, () => homeOf(env)))
      const sandbox = settingsWith(readOnly.map((it) => resolve(cwd, it)))
      yield* Effect.tryPromise({ try: () => query.applyFlagSettings({ sandbox }), catch: crashed })
    }),
    /** Errs towards `leaving`. */
    confinementOf: (command: string, { dangerouslyDisableSandbox: asks }: Table): "inside" | "leaving" =>
      (mayLeave && asks !== undefined && asks !== false) ||
      excluded.some((pattern) => mayCover(`Bash(${pattern})`, "Bash", command))
        ? "leaving"
        : "inside",
  }
})

export type Sandbox = Effect.Effect.Success<ReturnType<typeof makeSandbox>>
