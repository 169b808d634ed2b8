// The installer for a host that is wired by editing JSON files and adding files of c3's own.
import type { Paths } from "@c3/core/runtime/Paths"
import { peekJson, removePath, rewriteFile } from "@c3/util/Files"
import { editJson, type JsonEdit } from "@c3/util/JsonEdits"
import { parseJsonObject, readText, writeText } from "@c3/util/JsonFile"
import { wordsOfCommand } from "@c3/util/Programs"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { valueAt } from "@c3/util/Values"
import { Array as Arrays, Effect, Predicate } from "effect"
import { existsSync, rmdirSync } from "node:fs"
import { dirname } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { decodeJson } from "./Decoder.ts"
import { upwards } from "./FolderSettings.ts"
import {
  adapterLaunch,
  type Change,
  type Installer,
  type InstallerSpec,
  makeInstaller,
  nameTaken,
  NO_CHANGES,
  recordFile,
  runsStale,
} from "./Installer.ts"

/** Something that c3 puts in a JSON file of the person's. */
interface JsonEntry {
  readonly path: string
  readonly keys: ReadonlyArray<string>
  readonly value: unknown
  /**
   * `key` owns the value at `keys`, and `item` one item of the list there. A `rule` joins that list, and a
   * `default` is set, only when absent.
   */
  readonly as: "key" | "item" | "rule" | "default"
}

/** A Markdown or JavaScript file that is c3's alone, such as a skill or an extension. */
interface OwnedFile {
  readonly path: string
  readonly text: string
}

export type Part = JsonEntry | OwnedFile

interface FileInstallerSpec extends Pick<InstallerSpec, "host" | "label" | "program" | "tested" | "folder"> {
  readonly parts: (paths: Paths["Type"], env: NodeJS.ProcessEnv) => ReadonlyArray<Part>
  /** Parts that an earlier c3 did not install, and what they give. The host works without them. */
  readonly newer?: { readonly gives: string; readonly parts: FileInstallerSpec["parts"] }
  /** Refuses to install where the host could not work. */
  readonly check?: (env: NodeJS.ProcessEnv) => Effect.Effect<void, Refusal>
  /** What the person does next. */
  readonly afterInstall: ReadonlyArray<string>
}

/** The `mcpServers.c3` entry. `args` follow `c3 adapter`. */
export const mcpServer = (path: string, paths: Paths["Type"], args?: ReadonlyArray<string>): JsonEntry => ({
  path,
  keys: ["mcpServers", "c3"],
  as: "key",
  value: adapterLaunch(paths, args),
})

/** Entries for `permissions.allow`. */
export const allowing = (path: string, ...rules: Array<string>): ReadonlyArray<JsonEntry> =>
  rules.map((value) => ({ path, keys: ["permissions", "allow"], as: "rule", value }))

const OWNED_MARK = "Written by `c3 install`. Delete this line to keep your own changes."
const markFor = (path: string): string =>
  /\.m?js$/.test(path) ? `// ${OWNED_MARK}` : `<!-- ${OWNED_MARK} -->`
/** Every entry of c3's runs its adapter or its hook, wherever c3 was installed at the time. */
const isOurs = (value: unknown): boolean =>
  /[/\\]c3\.cjs(('|\\")? hook |","adapter")/.test(JSON.stringify(value) ?? "")

/** Whether a hooks file runs c3 for this event. */
export const hasHook = (path: string, event: string): Effect.Effect<boolean> =>
  Effect.map(peekJson(path), (root) => isOurs(valueAt(root, ["hooks", event])))

/** Leaves the keys that the person has added to an entry of c3's. */
const differences = (keys: JsonEdit[0], have: unknown, want: unknown): ReadonlyArray<JsonEdit> => {
  if (Predicate.isRecord(have) && Predicate.isRecord(want))
    return Object.keys(want).flatMap((key) => differences([...keys, key], have[key], want[key]))
  return isDeepStrictEqual(have, want) ? [] : [[keys, want]]
}

/** The folders, files and containers that installing created, so that uninstalling removes only those. */
type Created = Set<string>
const idOf = (path: string, keys: ReadonlyArray<string>): string => JSON.stringify([path, ...keys])

type Rewrite = (
  text: string | undefined,
  part: Part,
  created: Created,
) => Effect.Effect<string | undefined, Refusal>

const add: Rewrite = Effect.fnUntraced(function* (text, part, created) {
  if ("text" in part)
    return text === undefined || text.includes(OWNED_MARK)
      ? `${part.text.trimEnd()}\n\n${markFor(part.path)}\n`
      : text
  const { path, keys, value, as } = part
  const root = yield* parseJsonObject(path, text ?? "")
  const inList = as === "item" || as === "rule"
  if (text === undefined) created.add(idOf(path, []))
  for (let depth = 1; depth <= keys.length; depth++) {
    const [place, isLast] = [keys.slice(0, depth), depth === keys.length]
    const found = valueAt(root, place)
    if (found === undefined) created.add(idOf(path, place))
    else if (isLast ? inList && !Array.isArray(found) : !Predicate.isRecord(found))
      return yield* refuse(
        `In ${path}, ${place.join(".")} must be ${isLast ? "a list" : "an object"}. Correct it, and try again.`,
      )
  }
  const have = valueAt(root, keys)
  if (as === "rule") {
    if (Array.isArray(have) && have.includes(value)) return text
    created.add(idOf(path, [...keys, String(value)]))
    return editJson(text ?? "", [[[...keys, -1], value]])
  }
  if (have === undefined) return editJson(text ?? "", [[keys, inList ? [value] : value]])
  if (as === "default") return text
  if (as === "key" && !isOurs(have)) return yield* nameTaken(path, keys.join("."), "Remove or rename it")
  if (!Array.isArray(have)) return editJson(text ?? "", differences(keys, have, value))
  const index = have.findIndex(isOurs)
  return editJson(text ?? "", differences([...keys, index], have[index], value))
})

const remove: Rewrite = Effect.fnUntraced(function* (text, part, created) {
  if (text === undefined) return undefined
  if ("text" in part) return text.includes(OWNED_MARK) ? undefined : text
  const { path, keys, value, as } = part
  let left = text
  const drop = (place: JsonEdit[0]): string => (left = editJson(left, [[place, undefined]]))
  const root = yield* parseJsonObject(path, text)
  const have = valueAt(root, keys)
  if (as === "key" && isOurs(have)) drop(keys)
  const wasAdded = (item: unknown): boolean =>
    as === "rule" ? created.has(idOf(path, [...keys, String(item)])) : as === "item" && isOurs(item)
  if (Array.isArray(have))
    for (let index = have.length - 1; index >= 0; index--) if (wasAdded(have[index])) drop([...keys, index])
  // What the person has added since may rely on a default.
  if (as === "default" && isDeepStrictEqual(have, value) && created.has(idOf(path, keys)))
    if (Object.keys(root).length === 1) drop(keys)
  for (let depth = keys.length; depth > 0; depth--) {
    const place = keys.slice(0, depth)
    const inside = JSON.stringify(valueAt(yield* parseJsonObject(path, left), place))
    if (created.has(idOf(path, place)) && (inside === "{}" || inside === "[]")) drop(place)
  }
  return created.has(idOf(path, [])) && /^\s*\{\s*\}\s*$/.test(left) ? undefined : left
})

/** The words of the command in a server's or a hook's entry, however deep the host keeps it. */
const commandOf = (entry: unknown): ReadonlyArray<unknown> => {
  if (!Predicate.isObject(entry)) return []
  const { command, args } = entry as { command?: unknown; args?: unknown }
  if (typeof command !== "string") return Object.values(entry).flatMap(commandOf)
  return Array.isArray(args) ? [command, ...args] : wordsOfCommand(command)
}

/** The adapter's command, as an extension of c3's has it. */
const launchIn = (text: string): unknown =>
  text.includes(OWNED_MARK) ? decodeJson(/\{"command":.*\}/.exec(text)?.[0]) : undefined

export const fileInstaller = ({
  parts: basic,
  newer,
  check,
  afterInstall,
  ...spec
}: FileInstallerSpec): Installer => {
  const all: typeof basic = (paths, env) => [...basic(paths, env), ...(newer?.parts(paths, env) ?? [])]
  /** Works out the new text of every file before any is written. */
  const plan = (rewrite: Rewrite, parts = all) =>
    Effect.fnUntraced(function* (paths: Paths["Type"], env: NodeJS.ProcessEnv) {
      if (check && rewrite === add) yield* check(env)
      const record = recordFile(paths, spec.host)
      const created: Created = new Set((yield* readText(record))?.split("\n"))
      const ordered = rewrite === add ? parts(paths, env) : parts(paths, env).toReversed()
      const changes: Array<Change> = []
      const notes: Array<string> = []
      const writes: Array<Effect.Effect<void, Refusal>> = []
      for (const [path, inFile] of Object.entries(Arrays.groupBy(ordered, (part) => part.path))) {
        const before = yield* readText(path)
        const after = yield* Effect.reduce(inFile, before, (text, part) => rewrite(text, part, created))
        if (after !== before) {
          changes.push([after === undefined ? "remove" : before === undefined ? "write" : "update", path])
          writes.push(after === undefined ? removePath(path) : rewriteFile(path, after))
        } else if ("text" in inFile[0] && before?.includes(OWNED_MARK) === false)
          notes.push(`Kept your own ${path}.`)
      }
      if (changes.length === 0) return { ...NO_CHANGES, notes }
      const folders = changes.flatMap(([, path]) => upwards(dirname(path)))
      if (rewrite === add) {
        for (const folder of folders) if (!existsSync(folder)) created.add(idOf(folder, []))
        const apply = Effect.all([writeText(record, [...created].join("\n")), ...writes])
        return { changes, notes, apply: Effect.as(apply, afterInstall) }
      }
      // Removal fails for a folder that still holds something.
      const tidy = folders
        .filter((it) => created.has(idOf(it, [])))
        .map((it) => Effect.ignore(Effect.try(() => rmdirSync(it))))
      return { changes, notes, apply: Effect.asVoid(Effect.all([...writes, removePath(record), ...tidy])) }
    })

  const repoint: InstallerSpec["repoint"] = Effect.fnUntraced(function* (paths, env, isStale) {
    let changed = false
    for (const part of all(paths, env)) {
      const text = (yield* readText(part.path)) ?? ""
      const found =
        "keys" in part ? valueAt(yield* parseJsonObject(part.path, text), part.keys) : launchIn(text)
      const entry = [found].flat().find(isOurs)
      const words = commandOf(entry)
      const isForTheseFolders = [...words, valueAt([entry].flat().at(-1), ["env", "C3_RUN_DIR"])].includes(
        paths.run,
      )
      if (!isForTheseFolders || !runsStale(words, isStale)) continue
      yield* rewriteFile(part.path, (yield* add(text, part, new Set())) ?? text)
      changed = true
    }
    return changed
  })

  return makeInstaller({
    ...spec,
    install: plan(add),
    uninstall: plan(remove),
    repoint,
    newer: newer && { gives: newer.gives, without: plan(add, basic) },
  })
}
