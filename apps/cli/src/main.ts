// The entry of the `c3` program. It prints help and passes commands to a running broker without loading the rest of c3.
import { resolveFolders, socketPath } from "@c3/adapter/folders"
import { outputOf, requestOf, type Values } from "@c3/client/CommandCall"
import { OTHER_VERSION, post } from "@c3/client/ControlRequest"
import { isForeign } from "@c3/util/system/Platform"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { INTERRUPTED, noCommand, readArguments, USAGE_ERROR } from "./Arguments.ts"
import { requireCached } from "./CodeCache.ts"
import type { CommandGroup, ListedCommand } from "./CommandList.ts"

const dist = import.meta.dirname
const folders = resolveFolders(process.env)
const groups = JSON.parse(readFileSync(join(dist, "commands.json"), "utf8")) as ReadonlyArray<CommandGroup>

const loadProgram = () => {
  // Under sudo the folder may be another user's, who could put any code there.
  const isOurs = existsSync(folders.state) && !isForeign(folders.state)
  return requireCached(join(dist, "program.cjs"), {
    own: isOurs ? join(folders.state, "program.cache") : undefined,
    shipped: join(dist, "program.cache"),
  }) as typeof import("./Program.ts")
}

const fail = (code: number, ...lines: ReadonlyArray<string>): void => {
  console.error(lines.join("\n"))
  process.exitCode = code
}

/** False if no broker runs, and so nothing was done. */
const passToBroker = async (endpoint: string, values: Values): Promise<boolean> => {
  const leave = (): void => process.exit(INTERRUPTED)
  process.on("SIGINT", leave).on("SIGTERM", leave)
  const reply = await post(socketPath(folders.run, "c3-control.sock"), endpoint, requestOf(values))
  process.off("SIGINT", leave).off("SIGTERM", leave)
  if (reply._tag === "NotRunning") return false
  const { text, raw } = Object(reply._tag === "Answered" && reply.body) as Record<string, unknown>
  if (typeof text !== "string") fail(1, reply._tag === "Refused" ? reply.message : OTHER_VERSION)
  else if (text !== "") console.log(outputOf({ text, raw: raw === true }))
  return true
}

const run = async (command: ListedCommand, values: Values): Promise<void> => {
  if (!("endpoint" in command && (await passToBroker(command.endpoint, values))))
    loadProgram().run(dist, command, values)
}

// A reader such as `head` may leave early.
process.stdout.on("error", () => {})

const wish = readArguments(groups, process.argv.slice(2))
if (wish._tag === "Run") void run(wish.command, wish.values)
else if (wish._tag === "Help") console.log(wish.lines.join("\n"))
else if (wish._tag === "Misuse") fail(USAGE_ERROR, ...wish.lines)
else {
  const all = groups.flatMap(({ commands }) => commands)
  fail(USAGE_ERROR, noCommand(wish.typed, loadProgram().suggestion(all, wish.typed)))
}
