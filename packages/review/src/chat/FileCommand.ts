// `/file`, which sends a file or lists a folder.
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, buttonRows, code, type Content, say } from "@c3/core/ports/Content"
import { FileApproval } from "@c3/core/prompts/FileApproval"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { namesBelow } from "@c3/util/Containment"
import { expandHome, realPath, shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { byteSize, count } from "@c3/util/Text"
import { phraseOf } from "@c3/util/Words"
import { Array as Arrays, Effect } from "effect"
import { existsSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { isFolderAt, openFolder } from "../Browsing.ts"
import { shownName } from "../git/Names.ts"
import { stampOf } from "../git/OnDisk.ts"
import { topicFolder } from "../Targets.ts"
import { type ViewOf, ViewRepo } from "../ViewRepo.ts"
import { pageButtons, type Tap, tapOf } from "./Taps.ts"

const PER_PAGE = 20
const PICTURE = /\.(png|jpe?g|webp)$/i

/** From the project's own name down, or the whole path if it lies elsewhere. */
const placeOf = (cwd: string, path: string): string => {
  const names = namesBelow(realPath(cwd), path)
  return shownName(names ? join(basename(cwd), ...names) : shortPath(path))
}

const folderMessage = Effect.fnUntraced(function* (id: string, view: ViewOf<"folder">, page: number) {
  const { cwd, path, entries: total, isCut } = view
  const [first, pages] = [page * PER_PAGE, Math.ceil(total / PER_PAGE)]
  const entries = yield* (yield* ViewRepo).entries(id, first, PER_PAGE)
  const perEntry = entries.map(({ name, isFolder }, at) =>
    commandButton(`${isFolder ? "📁" : "📄"} ${shownName(name, 24)}`, `/file open ${id} ${first + at}`),
  )
  const isTop = path === realPath(cwd) || path === dirname(path)
  const size =
    total === 0 ? "It is empty." : `${isCut ? "The first " : ""}${count(total, "entry", "entries")}`
  const buttons = buttonRows(
    ...Arrays.chunksOf(perEntry, 2),
    pageButtons(page, pages, `/file list ${id}`),
    isTop ? [] : [commandButton("⬆️ Up", `/file up ${id}`)],
  )
  const paging = pages > 1 ? ` · page ${page + 1} of ${pages}` : ""
  return {
    ...say("📁 ", bold(placeOf(cwd, path)), `\n${size}${paging}`),
    buttons,
    single: true,
  } satisfies Content
})

const askFirst = Effect.fnUntraced(function* (
  view: Omit<ViewOf<"guarded">, "kind">,
  verb: string,
  why: string,
) {
  const id = yield* (yield* ViewRepo).save({ kind: "guarded", ...view })
  const question = say(
    bold(`${verb} this?`),
    "\n",
    code(shownName(view.path, 400)),
    `\nc3 asks because ${why}.`,
  )
  return { ...question, buttons: [[commandButton(`✅ ${verb} it`, `/file allow ${id}`)]] } satisfies Content
})

/** `allowed` is the stamp of what an operator has agreed to. Returns what is left to post. */
const open = Effect.fnUntraced(function* (
  invocation: Invocation,
  cwd: string,
  given: string,
  allowed?: string,
) {
  if (isFolderAt(cwd, given)) {
    const { path, needsTap, list } = yield* openFolder(cwd, given)
    if (needsTap && allowed !== path) return yield* askFirst({ cwd, path, stamp: path }, "List", needsTap)
    const { entries, isCut } = yield* list
    const view = { kind: "folder", cwd, path, entries: entries.length, isCut } as const
    return yield* inPlace(
      invocation,
      yield* folderMessage(yield* (yield* ViewRepo).save(view, entries), view, 0),
    )
  }
  const approval = yield* FileApproval
  const route = invocation.route.id
  const file = yield* approval.check(given, route, { id: "file", label: "/file", cwd })
  const stamp = stampOf(file.stats)
  if (file.needsTap && allowed !== stamp) {
    const why =
      allowed === undefined ? file.needsTap : `it has changed since you were asked, and ${file.needsTap}`
    return yield* askFirst({ cwd, path: file.path, stamp }, "Send", why)
  }
  const media = [
    { kind: PICTURE.test(file.name) ? "photo" : "file", source: yield* approval.keep(file, route) },
  ] as const
  if (allowed !== undefined)
    yield* inPlace(
      invocation,
      say("📎 ", code(placeOf(cwd, file.path)), ` · ${byteSize(Number(file.stats.size))}`),
    )
  return { spans: [], media } satisfies Content
})

const follow = Effect.fnUntraced(function* ({ action, id, numbers: [at = 0] }: Tap, invocation: Invocation) {
  const views = yield* ViewRepo
  const view = yield* views.get(id, ["folder", "guarded"], "Send /file again.")
  const { cwd, path } = view
  if (view.kind === "guarded") return yield* open(invocation, cwd, path, view.stamp)
  if (action === "list") return yield* inPlace(invocation, yield* folderMessage(id, view, at))
  const [entry] = action === "up" ? [{ name: ".." }] : yield* views.entries(id, at, 1)
  if (!entry) return yield* refuse("That is not in this list. Send /file again.")
  const next = join(path, entry.name)
  // The tap agrees to listing the folder that it named, but not one that a link leads to.
  return yield* open(invocation, cwd, next, isFolderAt(cwd, next) ? next : undefined)
})

/** As typed if that exists. Otherwise without its quotes, backticks or line number. */
const pathIn = (args: string, cwd: string): string => {
  const unquoted = phraseOf(args.replace(/^`+|`+$/g, ""))
  const readings = [args, unquoted, unquoted.replace(/(:\d+){1,2}$/, "")]
  return readings.find((it) => existsSync(resolve(cwd, expandHome(it)))) ?? unquoted
}

export const file = chatCommand({
  name: "file",
  synonyms: ["files"],
  usage: "[PATH]",
  section: "review",
  summary: "Get a file, or browse a folder",
  details: "The path starts at this topic's folder, as in /file src/app.ts. Alone it lists that folder.",
  run: Effect.fnUntraced(function* (invocation) {
    const tap = tapOf(invocation)
    if (tap) return yield* follow(tap, invocation)
    const cwd = yield* topicFolder(invocation.route.id)
    return yield* open(invocation, cwd, pathIn(invocation.args, cwd))
  }),
})
