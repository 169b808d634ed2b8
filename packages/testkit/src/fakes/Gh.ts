import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"

export interface PullRequest {
  readonly url: string
  readonly head: string
  readonly base?: string
  readonly repo?: string
  readonly title?: string
  readonly body?: string
  readonly isCrossRepository?: boolean
}

/** `gh pr list` and `gh pr create`, by gh's manual. Any other flag fails, and so does a call that would prompt. */
const SCRIPT = String.raw`
const { existsSync, readFileSync, writeFileSync } = require("node:fs")
const text = { type: "string" }
const fail = (code, message) => (console.error(message), process.exit(code))
const [group, verb, ...args] = process.argv.slice(2)
const options = {
  list: { repo: text, head: text, state: text, json: text },
  create: { repo: text, head: text, base: text, title: text, "body-file": text },
}[group === "pr" && verb]
if (!options) fail(1, "unknown command")
const { values } = require("node:util").parseArgs({ args, options })
if (existsSync(__dirname + "/logged-out")) fail(4, "To get started with GitHub CLI, please run:  gh auth login")
const all = JSON.parse(readFileSync(__dirname + "/pulls.json"))
if (verb === "list") {
  const fields = values.json.split(",")
  const found = all.filter((it) => it.head.split(":").at(-1) === values.head)
  const shown = found.map((it) => ({ isCrossRepository: it.head.includes(":"), headRepositoryOwner: { login: it.head.split(":")[0] }, ...it }))
  console.log(JSON.stringify(shown.map((it) => Object.fromEntries(fields.map((name) => [name, it[name]])))))
} else {
  if (!values.head || !values.title || values["body-file"] !== "-") fail(1, "must provide --title and --body when not running interactively")
  const url = "https://" + (values.repo ?? "github.com/orchard/api") + "/pull/" + (all.length + 1)
  writeFileSync(__dirname + "/pulls.json", JSON.stringify([...all, { ...values, url, body: readFileSync(0, "utf8") }]))
  console.log(url)
}`

/** Puts a stand-in `gh` in this folder, which the test puts on PATH. */
export const ghIn = (folder: string, open: ReadonlyArray<PullRequest> = []) => {
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, "gh"), `#!${process.execPath}\n${SCRIPT}`, { mode: 0o755 })
  const file = join(folder, "pulls.json")
  if (open.length > 0 || !existsSync(file)) writeFileSync(file, JSON.stringify(open))
  return {
    folder,
    pulls: () => JSON.parse(readFileSync(file, "utf8")) as ReadonlyArray<PullRequest>,
    logOut: () => writeFileSync(join(folder, "logged-out"), ""),
  }
}
