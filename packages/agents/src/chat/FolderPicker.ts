// Lets a person choose a new agent's folder by tapping: a recent one, or any other by browsing.
import { type Button, buttonRows, code, type Content, say } from "@c3/core/ports/Content"
import { commandButton } from "@c3/core/runtime/Commands"
import { Config } from "@c3/core/runtime/Config"
import { tryFilesAsync } from "@c3/util/Files"
import { shortPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { preview } from "@c3/util/Text"
import { Array as Arrays, Context, Effect, Layer } from "effect"
import { existsSync } from "node:fs"
import { opendir, stat } from "node:fs/promises"
import { homedir } from "node:os"
import { basename, dirname, join } from "node:path"
import { recentFolders } from "../RecentFolders.ts"
import { Runners } from "../Runners.ts"
import { agentsSection } from "../Settings.ts"
import { pageOf } from "./Paging.ts"

const RECENT = 8
const PAGE = 12
const MAX_ENTRIES = 5000
const KEPT_OFFERS = 1000
const LABEL_LENGTH = 40

/** What the person has given so far. */
export type Typed = Partial<
  Record<"name" | "cwd" | "runner" | "model" | "persona" | "purpose", string | undefined>
>

interface Position {
  readonly folder: string
  readonly page: number
}

/** With `typed.cwd` it creates the agent. Otherwise it lists a folder, or else the recent ones. */
export interface Offer {
  readonly typed: Typed
  readonly browse?: Position
}

/** What each button stands for, since its data is too short for a path. */
export class FolderOffers extends Context.Tag("c3/agents/FolderOffers")<FolderOffers, Map<string, Offer>>() {
  static readonly layer = Layer.sync(FolderOffers, () => new Map())
}

const offerButton = Effect.map(FolderOffers, (offers) => (text: string, offer: Offer): Button => {
  const key = randomId()
  offers.set(key, offer)
  if (offers.size > KEPT_OFFERS) offers.delete(offers.keys().next().value ?? "")
  return commandButton(text, `/create --pick ${key}`)
})

const iconOf = (folder: string): string => (existsSync(join(folder, ".git")) ? "📦" : "📁")

/** The end of a path is what tells it from others. */
const tailOf = (folder: string): string => {
  const letters = Array.from(preview(shortPath(folder), 4096))
  return letters.length > LABEL_LENGTH ? `…${letters.slice(-LABEL_LENGTH).join("")}` : letters.join("")
}

const subfolders = async (folder: string): Promise<{ names: Array<string>; isCut: boolean }> => {
  const names: Array<string> = []
  let seen = 0
  for await (const entry of await opendir(folder)) {
    if (++seen > MAX_ENTRIES) break
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue
    const target = entry.isSymbolicLink()
      ? await stat(join(folder, entry.name)).catch(() => undefined)
      : entry
    if (target?.isDirectory()) names.push(entry.name)
  }
  return { names: names.sort(new Intl.Collator("en", { numeric: true }).compare), isCut: seen > MAX_ENTRIES }
}

export const browseFolder = Effect.fnUntraced(function* (typed: Typed, { folder, page }: Position) {
  const button = yield* offerButton
  const goTo = (text: string, to: string, at = 1): Button =>
    button(text, { typed, browse: { folder: to, page: at } })
  const { names, isCut } = yield* tryFilesAsync(`read ${shortPath(folder)}`, () => subfolders(folder))
  const { items, turners, place } = pageOf(names, PAGE, page, (text, to) => goTo(text, folder, to))
  const choices = items.map((name) =>
    goTo(`${iconOf(join(folder, name))} ${preview(name, 30)}`, join(folder, name)),
  )
  const here = button(`✅ Work in ${preview(basename(folder) || "/", 30)}`, {
    typed: { ...typed, cwd: folder },
  })
  return {
    ...say(
      "Where should the agent work?\n",
      `${iconOf(folder)} `,
      code(shortPath(folder)),
      place,
      choices.some(({ text }) => text.startsWith("📦")) ? "\n📦 marks a git repository." : "",
      ...(isCut
        ? ["\nIt holds too much to list. For a folder that is missing, send ", code("/create PATH")]
        : []),
    ),
    buttons: buttonRows([here], ...Arrays.chunksOf(choices, 2), [
      ...(dirname(folder) === folder ? [] : [goTo("⬆️ Up", dirname(folder))]),
      ...turners,
    ]),
  } satisfies Content
})

/** With no recent folder, it starts browsing at home. */
export const offerFolders = Effect.fnUntraced(function* (typed: Typed) {
  const [button, runners, recent] = yield* Effect.all([offerButton, Runners, recentFolders(RECENT)])
  const home = { folder: homedir(), page: 1 }
  if (recent.length === 0) return yield* browseFolder(typed, home)
  // A model belongs to one host, so with one the default host stays.
  const isHostChosen =
    (typed.runner ?? typed.model ?? (yield* Config).read(agentsSection).runner) !== undefined
  const usual = yield* runners.choose(undefined)
  const choices = recent.map(({ path, runner: used }) => {
    const other = isHostChosen || used === undefined || used === usual.name ? undefined : runners.find(used)
    const text = `${iconOf(path)} ${tailOf(path)}${other ? ` · ${other.label}` : ""}`
    return [button(text, { typed: { ...typed, cwd: path, runner: other?.name ?? typed.runner } })]
  })
  return {
    ...say("Where should the agent work? Tap a folder, or send ", code("/create NAME PATH")),
    buttons: [...choices, [button("🔎 Browse…", { typed, browse: home })]],
  } satisfies Content
})
