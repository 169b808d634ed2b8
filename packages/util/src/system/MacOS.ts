// macOS: BSD programs and launchd.
import { Effect, Schedule } from "effect"
import { existsSync } from "node:fs"
import { realpath } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { runProgram } from "../Processes.ts"
import { refuse, type Refusal } from "../Refusal.ts"
import { xmlText as xml } from "../Text.ts"
import type { Service, ServiceSpec, SystemCalls } from "./Ports.ts"
import { posix, QUICK_ANSWER_MS } from "./Posix.ts"

const LABEL = "c3.broker"
const HOME_MANAGER_LABEL = "org.nix-community.home.c3"
/** launchd gives a job 20 seconds to stop, and lists it until it has. */
const unloadPoll = Schedule.spaced("200 millis").pipe(Schedule.upTo("25 seconds"))
/** Error 5 also comes for a moment after the job has left the list. */
const bootstrapRetry = Schedule.spaced("500 millis").pipe(
  Schedule.intersect(Schedule.recurs(4)),
  Schedule.whileInput(({ message }: Refusal) => message.includes("failed: 5:")),
)

const launchctl = (...args: Array<string>) => runProgram(["launchctl", ...args])

const plistCommand = (node: string, launcher: string): string =>
  `<string>${xml(node)}</string><string>${xml(launcher)}</string>`

const plist = ({ node, launcher, env, startLog }: ServiceSpec, session: "Aqua" | "Background"): string =>
  `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${LABEL}</string>
  <key>ProgramArguments</key>
  <array>${plistCommand(node, launcher)}<string>daemon</string></array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries(env)
  .map(([name, value]) => `    <key>${xml(name)}</key><string>${xml(value)}</string>`)
  .join("\n")}
  </dict>
  <key>LimitLoadToSessionType</key><string>${session}</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>1</integer>
  <key>StandardErrorPath</key><string>${xml(startLog)}</string>
</dict>
</plist>
`

/**
 * A job belongs in the domain of the desktop session, where the keychain with the hosts' logins is open. A Mac that
 * is reached only by SSH has just the background domain. The job may be in either by now, so both are asked.
 */
const launchd = Effect.fnUntraced(function* (spec: ServiceSpec): Effect.fn.Return<Service> {
  const fileOf = (label: string): string => join(spec.home, "Library", "LaunchAgents", `${label}.plist`)
  // Home Manager copies its file, so only the name tells.
  const isFromNix = spec.hasUsualFolders && existsSync(fileOf(HOME_MANAGER_LABEL))
  const label = isFromNix ? HOME_MANAGER_LABEL : LABEL
  const [desktop, background] = [`gui/${spec.user.uid}`, `user/${spec.user.uid}`]
  const hasDesktop = yield* Effect.isSuccess(launchctl("print", desktop))

  const loaded = Effect.allSuccesses(
    [desktop, background].map((domain) =>
      Effect.map(launchctl("print", `${domain}/${label}`), (report) => ({
        target: `${domain}/${label}`,
        report,
      })),
    ),
  )
  const enable = Effect.retry(
    launchctl("bootstrap", hasDesktop ? desktop : background, fileOf(label)),
    bootstrapRetry,
  )
  const untilUnloaded = Effect.retry(
    Effect.filterOrFail(
      loaded,
      (jobs) => jobs.length === 0,
      () => refuse("launchd is still stopping c3."),
    ),
    unloadPoll,
  )
  return {
    kind: "launchd agent",
    manager: "launchctl",
    isFromNix,
    files: [{ path: fileOf(label), text: plist(spec, hasDesktop ? "Aqua" : "Background") }],
    commandText: plistCommand,
    enable,
    // Loading a job also starts it.
    start: Effect.flatMap(loaded, ([job]) => (job ? launchctl("kickstart", job.target) : enable)),
    disable: loaded.pipe(
      // It may fail with "Operation now in progress" and still succeed.
      Effect.flatMap(Effect.forEach(({ target }) => Effect.ignore(launchctl("bootout", target)))),
      Effect.zipRight(untilUnloaded),
    ),
    // The job's endpoints have states of their own, further in.
    isRunning: Effect.map(loaded, (jobs) => jobs.some(({ report }) => /^\tstate = running$/m.test(report))),
    advice: hasDesktop
      ? undefined
      : "Nobody is logged in at this Mac's screen, so the keychain may be locked, and after a reboot c3 waits for: c3 start",
  }
})

export const macOS: SystemCalls = {
  ...posix,
  keepAwake: (pid) => [["caffeinate", "-i", "-w", String(pid)]],
  // PATH may have GNU's cp first, which has no -c.
  cloneFolder: (from, to) => ["/bin/cp", "-RPp", "-c", from, to],
  pathOfOpenFile: (_, path) => realpath(path),
  // Each user has a temp folder, but agents write to /tmp as well.
  tempFolders: () => [tmpdir(), "/tmp"],
  sessionSshAgent: (env) =>
    Effect.map(
      runProgram(["launchctl", "getenv", "SSH_AUTH_SOCK"], { env, timeout: QUICK_ANSWER_MS }),
      (said) => said.trim() || undefined,
    ),
  service: launchd,
}
