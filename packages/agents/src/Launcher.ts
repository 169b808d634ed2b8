// Starts a runner's processes with a clean environment, and ends each with all its descendants.
import type { Program } from "@c3/core/ports/Program"
import { execute } from "@c3/util/Processes"
import { ON_WINDOWS } from "@c3/util/Programs"
import { randomId } from "@c3/util/RandomId"
import { Deferred, Effect, type Scope } from "effect"
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"

/** The same program, whose children get these variables too. */
export const withVariables = (program: Program, more: Readonly<Record<string, string>>): Program => ({
  ...program,
  env: { ...program.env, ...more },
  spawn: (args, env) => program.spawn(args, { ...env, ...more }),
})

const WITHHELD = new RegExp(
  `^(${[
    "C3_(?!HOME$|(CONFIG|STATE|RUN)_DIR$)\\w+|\\w*(TELEGRAM|BOT)_\\w*TOKEN",
    "(OPENAI|GROQ|GEMINI|OPENROUTER|SARVAM|ELEVENLABS|DEEPGRAM|SONIOX|ASSEMBLYAI|MISTRAL)_API_KEY",
    "CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|ENV_FILE|PLUGIN_\\w+)",
    "CLAUDE_CODE_(SESSION|MESSAGING|ENTRYPOINT|SSE_PORT|EXECPATH|CHILD_SESSION)\\w*",
    "CODEX_(THREAD_ID|SANDBOX\\w*)|GROK_SESSION_ID|GEMINI_CLI(_IDE_\\w+)?|DEEPAGENTS_CODE_EXTERNAL_EVENT_\\w+",
    "CURSOR_(CONVERSATION|AGENT_CONVERSATION|CHAT)_ID|ANTIGRAVITY_CONVERSATION_ID",
    "TMUX(_PANE)?|NOTIFY_SOCKET",
  ].join("|")})$`,
)

/** The broker's environment without c3's token, speech keys (but those in `keep`) or any host's session. */
export const cleanEnvironment = (
  env: NodeJS.ProcessEnv,
  keep: ReadonlyArray<string> = [],
): Record<string, string> =>
  Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || (WITHHELD.test(name) && !keep.includes(name)) ? [] : [[name, value]],
    ),
  )

/**
 * Waits for its input to close, which the kernel does even when the broker is killed, and then ends group $1.
 * Hosts run each shell command in a group of its own, so the groups of all descendants go too. A host may have
 * quit by then, and on Linux its orphans are found by the mark $2 in their environment.
 */
const REAPER = `
read -r _
marked=$(grep -lszx "C3_TREE=$2" /proc/[0-9]*/environ | tr '\\n' ' ')
groups="-$1 $(ps -A -o pid= -o ppid= -o pgid= | awk -v root="$1" -v marked="$marked" '
  { parent[$1] = $2; group[$1] = $3 }
  END { for (pid in parent) for (at = pid; at > 1; at = parent[at])
    if (group[at] == root || index(marked, "/" at "/")) { print -group[pid]; break } }')"
for group in $groups; do kill -s TERM -- "$group"; done
tenths=0
while [ $tenths -lt 20 ] && kill -s 0 "$1"; do sleep 0.1; tenths=$((tenths + 1)); done
for group in $groups; do kill -s KILL -- "$group"; done`

const STDERR_KEPT = 1000

/** Starts the reaper. The returned effect ends the process tree and waits for that. */
const startReaper = (child: ChildProcessWithoutNullStreams, mark: string): Effect.Effect<void> => {
  if (child.pid === undefined) return Effect.void
  const reaper = spawn("/bin/sh", ["-c", REAPER, "c3-reaper", String(child.pid), mark], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    // It holds the child's pipes open, or a host that quits when one breaks would orphan its commands before they are
    // found. Node pauses the streams that it hands on.
    stdio: ["pipe", "ignore", "ignore", child.stdin, child.stdout, child.stderr],
  })
  const done = new Promise((resolve) => reaper.on("exit", resolve).on("error", resolve))
  const release = (): void => void reaper.stdin?.destroy()
  // Any later, the group's id might have been reused.
  child.once("exit", release)
  return Effect.promise(() => (release(), done))
}

/** Windows has no process groups. A child that is not detached ends with the broker there. */
const endTreeOnWindows = (child: ChildProcessWithoutNullStreams): Effect.Effect<void> =>
  execute(["taskkill", "/pid", String(child.pid), "/t", "/f"]).pipe(
    Effect.when(() => child.pid !== undefined && child.exitCode === null),
    Effect.ignore,
  )

/** `leading` comes before the arguments of each `spawn`. */
export const makeProgram = (
  found: Omit<Program, "spawn">,
  leading: ReadonlyArray<string> = [],
): Effect.Effect<Program, never, Scope.Scope> =>
  Effect.gen(function* () {
    const endings: Array<Effect.Effect<void>> = []
    yield* Effect.addFinalizer(() => Effect.all(endings, { concurrency: "unbounded" }))
    return {
      ...found,
      spawn: (args, env) => {
        const mark = randomId()
        const child = spawn(found.path, [...leading, ...args], {
          cwd: found.cwd,
          env: { ...found.env, ...env, C3_TREE: mark },
          detached: !ON_WINDOWS,
          windowsHide: true,
        })
        endings.push(ON_WINDOWS ? endTreeOnWindows(child) : startReaper(child, mark))
        const exited = Effect.runSync(Deferred.make<string>())
        let stderr = ""
        const end = (how: string): void =>
          Deferred.unsafeDone(exited, Effect.succeed([how, stderr.trim()].filter(Boolean).join(": ")))
        child.stderr.setEncoding("utf8").on("data", (text) => (stderr = (stderr + text).slice(-STDERR_KEPT)))
        child.stderr.resume()
        // A write to a dead child shows as its exit.
        child.stdin.on("error", () => {})
        child.on("error", ({ message }) => end(message))
        // An orphan may hold the pipes open for ever, so `close` is only given a moment.
        child.on("exit", (code, signal) => {
          const report = (): void =>
            end(signal ? `it was killed by ${signal}` : `it exited with code ${code}`)
          child.once("close", report)
          setTimeout(report, 500).unref()
        })
        return { process: child, exited: Deferred.await(exited) }
      },
    }
  })
