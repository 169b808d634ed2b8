// Lets git, the agent and c3's renames report each step to the campaign, and stand still until it answers.
import type { World } from "@c3/testkit/World"
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import type { Entry } from "./Journal.ts"

/** Given a number, git may write that many KiB to a file. Past that it dies at once, with its locks left. */
const gitScript = (port: number, git: string): string => `#!/bin/bash
tell() { exec 3<>/dev/tcp/127.0.0.1/${port} && printf '%s\\t%s\\n' $$ "$1" >&3 && read -r limit <&3; exec 3>&-; }
args=("$@")
while [[ $1 == -* ]]; do [[ $1 == -[Cc] ]] && shift; shift; done
tell "git $1 $2"
[[ $limit ]] || exec ${git} "\${args[@]}"
{ said=$(ulimit -c 0 -f "$limit"; exec ${git} "\${args[@]}" 2>&1 >&4); } 4>&1 2>/dev/null
status=$?
[[ $status == 153 || $said == *"signal 25"* ]] && tell "torn git $1 $2"
printf %s "$said" >&2
exit $status
`

/** Node loads it before c3. Renames are how files reach the trash. */
const renamesScript = (port: number): string => `const files = require("node:fs/promises")
const { rename } = files
files.rename = async (from, to) => {
  await rename(from, to)
  const socket = require("node:net").connect(${port}, "127.0.0.1").resume().on("error", () => {})
  socket.write(process.pid + "\\trenamed " + require("node:path").basename(to) + "\\n")
  await new Promise((resume) => socket.on("close", resume))
}
`

/** The process stands still until this returns. For git it may return a limit in KiB. */
type Listener = (moment: string, pid: number, entry: Entry | undefined) => number | undefined

export const listenForMoments = async (world: World, listener: Listener) => {
  const server = createServer((socket) =>
    createInterface({ input: socket })
      .on("error", () => {})
      .once("line", (line) => {
        const [pid, moment = "", entry] = line.split("\t")
        socket.end(`${listener(moment, Number(pid), entry ? JSON.parse(entry) : undefined) ?? ""}\n`)
      }),
  ).listen(0, "127.0.0.1")
  await once(server, "listening")
  world.onClose(() => server.close())
  const { port } = server.address() as AddressInfo
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8", env: world.env }).trim()
  const preload = join(world.folder("build"), "renames.cjs")
  writeFileSync(join(world.bin, "git"), gitScript(port, git), { mode: 0o700 })
  writeFileSync(preload, renamesScript(port))
  return { port, preload }
}
