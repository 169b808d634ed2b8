// Starts a runner's processes with a clean environment, and ends each with all its descendants.
import type { Program } from "@c3/core/ports/Program"
import { randomId } from "@c3/util/RandomId"
import { startProcess } from "@c3/util/system/Spawn"
import { System } from "@c3/util/system/System"
import { Deferred, Effect, type Scope } from "effect"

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

const STDERR_KEPT = 1000

/** `leading` comes before the arguments of each `spawn`. */
export const makeProgram = (
  found: Omit<Program, "spawn">,
  leading: ReadonlyArray<string> = [],
): Effect.Effect<Program, never, Scope.Scope> =>
  Effect.gen(function* () {
    const system = yield* System
    const endings: Array<Effect.Effect<void>> = []
    yield* Effect.addFinalizer(() => Effect.all(endings, { concurrency: "unbounded" }))
    return {
      ...found,
      spawn: (args, env) => {
        const mark = randomId()
        const child = startProcess(found.path, [...leading, ...args], {
          cwd: found.cwd,
          env: { ...found.env, ...env, C3_TREE: mark },
          detached: true,
        })
        endings.push(system.watchTree(child, mark))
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
