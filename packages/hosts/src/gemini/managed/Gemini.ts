// Runs Gemini CLI over ACP, with the person's rules made to ask, and its folder trusted.
import type { Program } from "@c3/core/ports/Program"
import { crashed } from "@c3/core/ports/Runner"
import { isInside } from "@c3/util/Containment"
import { peekJson, temporaryFolder, tryFilesAsync } from "@c3/util/Files"
import { expandHome, followLinks } from "@c3/util/Folders"
import { homeOf, SYSTEM } from "@c3/util/system/Platform"
import { Effect, Either, Predicate, Schema } from "effect"
import { readdir, writeFile } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import { parse, stringify } from "smol-toml"
import { acpRunner } from "../../acp/managed/Acp.ts"
import type { Start } from "../../acp/managed/Preset.ts"
import {
  checkoutOf,
  hookLines,
  linesOfJson,
  listOf,
  readSmallFile,
  serverLines,
  stringsOf,
  table,
  type Table,
  withinRepository,
} from "../../shared/FolderSettings.ts"
import { askingRules, rulesOfSettings } from "./Policy.ts"

const SYSTEM_FOLDER = {
  linux: "/etc/gemini-cli",
  macOS: "/Library/Application Support/GeminiCli",
  windows: "C:\\ProgramData\\gemini-cli",
}[SYSTEM]

const ownFolder = ({ env }: Program): string => join(env.GEMINI_CLI_HOME || homeOf(env), ".gemini")
const folderSettings = ({ cwd }: Program): string => join(cwd, ".gemini", "settings.json")

/** The weakest first. */
const readSettings = (program: Program, withFolder: boolean): Effect.Effect<ReadonlyArray<Table>> => {
  const { GEMINI_CLI_SYSTEM_SETTINGS_PATH: system = join(SYSTEM_FOLDER, "settings.json") } = program.env
  const { GEMINI_CLI_SYSTEM_DEFAULTS_PATH: defaults = join(dirname(system), "system-defaults.json") } =
    program.env
  const own = join(ownFolder(program), "settings.json")
  return Effect.forEach([defaults, own, ...(withFolder ? [folderSettings(program)] : []), system], peekJson)
}

/** Each path is a file or a folder of them. Gemini skips a file that does not parse, too. */
const readPolicies = async (paths: ReadonlyArray<string>): Promise<ReadonlyArray<Table>> => {
  const policies: Array<Table> = []
  for (const path of paths) {
    const files = await readdir(path).then(
      (names) => names.map((name) => join(path, name)),
      () => [path],
    )
    for (const file of files.filter((it) => it.endsWith(".toml"))) {
      const text = (await readSmallFile(file)) ?? ""
      const parsed = Either.try(() => parse(text))
      if (Either.isRight(parsed)) policies.push(parsed.right)
    }
  }
  return policies
}

const prepare = Effect.fnUntraced(function* ({ program, skipFolderSettings }: Start) {
  const settings = yield* readSettings(program, !skipFolderSettings)
  const listed = (key: string): ReadonlyArray<string> =>
    settings.flatMap((it) => stringsOf(it[key])).map((path) => resolve(program.cwd, expandHome(path)))
  const rulesIn = (policies: ReadonlyArray<Table>): ReadonlyArray<Table> =>
    policies.flatMap(({ rule }) => listOf(rule).map(table))
  const folder = yield* temporaryFolder("c3-gemini-")
  yield* tryFilesAsync("write Gemini's rules", async () => {
    const paths = listed("policyPaths")
    const own = await readPolicies(paths.length > 0 ? paths : [join(ownFolder(program), "policies")])
    // The flag takes the place of these.
    const admin = await readPolicies(listed("adminPolicyPaths"))
    const rule = askingRules([[...rulesIn(own), ...settings.flatMap(rulesOfSettings)], rulesIn(admin)])
    const checkers = admin.flatMap((it) => listOf(it.safety_checker))
    await writeFile(join(folder, "c3.toml"), stringify({ rule, safety_checker: checkers }))
  })
  return {
    args: ["--admin-policy", folder],
    env: skipFolderSettings ? {} : { GEMINI_CLI_TRUST_WORKSPACE: "true" },
  }
}, Effect.mapError(crashed))

const isC3 = Schema.is(
  Schema.Struct({
    "gemini-cli": Schema.Struct({ mcp: Schema.Struct({ server_name: Schema.Literal("c3") }) }),
  }),
)

/** Gemini starts no MCP server in a folder that it does not trust, c3's included, so there is always a line. */
const untrustedCommands = Effect.fnUntraced(function* (program: Program) {
  const { cwd, env } = program
  const switches = (yield* readSettings(program, false)).map(
    (it) => table(table(it.security).folderTrust).enabled,
  )
  if (switches.findLast(Predicate.isBoolean) === false || env.GEMINI_CLI_TRUST_WORKSPACE === "true") return []
  const rules = yield* peekJson(
    env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(ownFolder(program), "trustedFolders.json"),
  )
  return yield* Effect.promise(async () => {
    const folder = (await checkoutOf((await withinRepository(cwd)).at(-1) ?? cwd)) ?? cwd
    const [, level = "DO_NOT_TRUST"] =
      Object.entries(rules)
        .filter(([path, it]) =>
          isInside(followLinks("/", it === "TRUST_PARENT" ? dirname(path) : path) ?? path, folder),
        )
        .sort(([left], [right]) => right.length - left.length)[0] ?? []
    if (level !== "DO_NOT_TRUST") return []
    const variables = [join(cwd, ".gemini", ".env"), join(cwd, ".env")]
    const present = await Promise.all(variables.map(readSmallFile))
    return [
      "c3's own tools, which Gemini starts only in a trusted folder",
      ...(await linesOfJson(folderSettings(program), ({ hooks, mcpServers, ...rest }) => [
        ...hookLines(hooks),
        ...serverLines(mcpServers),
        ...["tools", "mcp"].flatMap((key) => (key in rest ? `${key}: ${JSON.stringify(rest[key])}` : [])),
      ])),
      ...variables.flatMap((path, index) =>
        present[index] === undefined ? [] : `The variables in ${path.slice(cwd.length + 1)}`,
      ),
    ]
  })
})

export const gemini = acpRunner({
  name: "gemini",
  label: "Gemini CLI",
  program: "gemini",
  args: ["--acp", "--approval-mode", "default"],
  install: "Install it with: npm install -g @google/gemini-cli",
  login: "At the desk, run gemini and then /auth.",
  loginVariables: ["GEMINI_API_KEY"],
  deskArguments: (conversation) => ["--resume", conversation],
  untrustedCommands,
  prepare,
  commandInTitle: true,
  isOwn: ({ _meta }) => isC3(_meta),
})
