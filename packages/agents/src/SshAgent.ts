// Finds the person's SSH agent, whose socket a service or a long-lived broker does not inherit.
import type { Runner } from "@c3/core/ports/Runner"
import { isListening } from "@c3/util/Sockets"
import { System } from "@c3/util/system/System"
import { Effect, Option } from "effect"
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import { withVariables } from "./Launcher.ts"

type Environment = Readonly<Record<string, string>>

/** Where systemd's units and GNOME's keyring listen, below XDG_RUNTIME_DIR. */
const USUAL = ["ssh-agent.socket", "openssh_agent", "ssh-agent", "gcr/ssh", "keyring/ssh"]

const fromSession = (env: Environment): Effect.Effect<string | undefined> =>
  Effect.flatMap(System, (system) => system.sessionSshAgent(env)).pipe(Effect.orElseSucceed(() => undefined))

const usualSockets = async ({
  XDG_RUNTIME_DIR: run,
  HOME: home,
}: Environment): Promise<ReadonlyArray<string>> => {
  // OpenSSH 10.1 and later. A forwarded agent's socket has "sshd" in its name, and belongs to that login.
  const folder = home && join(home, ".ssh", "agent")
  const names = folder ? await readdir(folder).catch(() => []) : []
  return [
    ...USUAL.flatMap((name) => (run ? join(run, name) : [])),
    ...names.flatMap((name) => (folder && name.includes(".agent.") ? join(folder, name) : [])),
  ]
}

/** A socket's file outlives an agent that was killed, so each one is tried. */
export const findSshAgent = Effect.fnUntraced(function* (
  env: Environment,
): Effect.fn.Return<string | undefined> {
  if (env.SSH_AUTH_SOCK && (yield* isListening(env.SSH_AUTH_SOCK))) return env.SSH_AUTH_SOCK
  const candidates = [yield* fromSession(env), ...(yield* Effect.promise(() => usualSockets(env)))]
  return Option.getOrUndefined(
    yield* Effect.findFirst(candidates, (path) => (path ? isListening(path) : Effect.succeed(false))),
  )
})

/** The same runner, whose sessions get the agent that listens when each of them starts. */
export const withSshAgent = (runner: Runner): Runner => ({
  ...runner,
  start: (launch) =>
    Effect.flatMap(findSshAgent(launch.program.env), (socket) =>
      runner.start(
        socket ? { ...launch, program: withVariables(launch.program, { SSH_AUTH_SOCK: socket }) } : launch,
      ),
    ),
})
