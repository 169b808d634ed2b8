// `c3 hook HOST EVENT [RUN_FOLDER]`: hands a host's hook payload to the broker, and prints the broker's answer.
// It runs inside someone's turn, so whatever goes wrong it ends with status 0, no complaint and no decision.
import { isForeign } from "@c3/util/system/Platform"
import { request } from "node:http"
import { json, text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { resolveFolders, socketPath } from "./folders.ts"

const DEADLINE_MS = 3000
/** The broker ends a card's wait after 10 minutes. This is for a broker that hangs. */
const CARD_DEADLINE_MS = 630_000
/** A card outlives a restart of the broker, so the hook asks again for 30 seconds. */
const RETRY_MS = 250
const MAX_RETRIES = 120

const [host = "", event = "", run = resolveFolders(process.env).run] = process.argv.slice(3)
/** Antigravity wants JSON even from a hook with nothing to say. Cursor would take `{}` as a refusal. */
const NOTHING = host === "agy" ? "{}\n" : ""

interface Answer {
  readonly output?: object
  /** The answer may need a person. The broker holds the next request until it has one. */
  readonly pending?: boolean
}

const finish = (output: string): void => void process.stdout.write(output, () => process.exit(0))
let deadline = setTimeout(finish, DEADLINE_MS, NOTHING)

const post = (body: object): Promise<Answer> =>
  new Promise((resolve, reject) => {
    // Another user could pose as the broker there, and write the next prompt.
    if (isForeign(run)) return resolve({})
    request(
      { socketPath: socketPath(run, "c3-control.sock"), path: `/hook/${host}`, method: "POST", agent: false },
      (response) => resolve(json(response) as Promise<Answer>),
    )
      .on("error", reject)
      .end(JSON.stringify(body))
  })

const ask = async (): Promise<Answer> => {
  const { XDG_RUNTIME_DIR, TMPDIR, DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET_PATH } = process.env
  const env = { XDG_RUNTIME_DIR, TMPDIR, DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET_PATH }
  const caller = { event, pid: process.pid, parentPid: process.ppid, env }
  const body = { ...caller, payload: JSON.parse(await text(process.stdin)) as unknown }
  const first = await post(body)
  if (!first.pending) return first
  clearTimeout(deadline)
  deadline = setTimeout(finish, CARD_DEADLINE_MS, NOTHING)
  const key = `hook:${process.pid}:${Date.now()}`
  for (let retries = 0; retries < MAX_RETRIES; retries++) {
    const answer = await post({ ...body, key }).catch((): Answer => ({ pending: true }))
    if (!answer.pending) return answer
    await sleep(RETRY_MS)
  }
  return {}
}

process.stdout.on("error", () => process.exit(0))
void ask()
  .catch((): Answer => ({}))
  .then(({ output }) => {
    clearTimeout(deadline)
    finish(output ? `${JSON.stringify(output)}\n` : NOTHING)
  })
