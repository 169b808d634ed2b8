import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { eventually } from "./Waiting.ts"

/** Where nothing reaps orphans, as in many containers, a dead process lingers as a zombie. */
export const isRunning = (pid: number): boolean =>
  /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout)

/**
 * A script that runs until the file `NAME.go` exists or it is itself deleted. A host's sandbox numbers processes
 * by itself, so the script puts its whole path in its command line, where `waitingIn` finds it.
 */
export const WAIT_SCRIPT = `#!/bin/sh
[ "$0" = "$PWD/wait" ] || exec "$PWD/wait" "$@"
while [ -e wait ] && [ ! -e "$1.go" ]; do sleep 0.05; done
`

/** Gives the pid of `./wait NAME` in this folder, once it runs. */
export const waitingIn = (folder: string, name = ""): Promise<number> =>
  eventually(
    () => {
      const line = `/bin/sh ${join(folder, "wait")} ${name}`.trim()
      return Number(spawnSync("pgrep", ["-o", "-x", "-f", line], { encoding: "utf8" }).stdout)
    },
    { what: `./wait ${name} to run in ${folder}` },
  )
