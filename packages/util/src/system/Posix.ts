// What Linux and macOS share. Every flag here means the same to the GNU and the BSD programs.
import { Effect } from "effect"
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { runProgram } from "../Processes.ts"
import { findProgram } from "../Programs.ts"
import type { SystemCalls } from "./Ports.ts"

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

/** For a question that a session waits on as it starts. */
export const QUICK_ANSWER_MS = 2000

const ps = (...args: ReadonlyArray<string>): Effect.Effect<string> =>
  Effect.orElseSucceed(runProgram(["ps", "-ww", ...args]), () => "")

export const posix = {
  processes: Effect.map(ps("-A", "-o", "pid=", "-o", "ppid=", "-o", "args="), (listing) =>
    Array.from(listing.matchAll(/^ *(\d+) +(\d+) *(.*)$/gm), ([, pid, parent, commandLine = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      commandLine,
    })),
  ),
  commandLineOf: (pid) => Effect.map(ps("-o", "args=", "-p", String(pid)), (line) => line.trim()),
  watchTree: startReaper,
  // One stream keeps the lines in their order.
  shell: (command) => ({ line: ["/bin/sh", "-c", `exec 2>&1; ${command}`] }),
  bash: (command, env) => {
    const path = findProgram("bash", env) ?? "/bin/sh"
    return { line: [path, "-c", 'exec "$0" -c "$1" sh 2>&1 </dev/null', path, command] }
  },
} satisfies Partial<SystemCalls>
