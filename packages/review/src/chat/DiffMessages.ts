// Draws the two faces of `/diff`: a page of the list of files, and a page of one file's hunks.
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import {
  bold,
  type Button,
  buttonRows,
  code,
  type Content,
  type Piece,
  say,
  type Span,
} from "@c3/core/ports/Content"
import { commandButton } from "@c3/core/runtime/Commands"
import { refuse } from "@c3/util/Refusal"
import { hiddenLines } from "@c3/util/SecretFiles"
import { count } from "@c3/util/Text"
import { subjectOf } from "@c3/work/tasks/Buttons"
import { TaskId } from "@c3/work/tasks/Task"
import { Array as Arrays, Effect } from "effect"
import { hash } from "node:crypto"
import { posix } from "node:path"
import type { ChangedFile, Summary } from "../Api.ts"
import { AREA_NAMES } from "../AreaNames.ts"
import { isSecret } from "../git/Commit.ts"
import { diffOfFile } from "../git/FileDiffs.ts"
import { shownName } from "../git/Names.ts"
import { repositoryAt } from "../git/Repository.ts"
import { type ViewOf, ViewRepo } from "../ViewRepo.ts"
import { branchLine, factsOf, firstFew, totalsLine } from "../Wording.ts"
import { excerptOf } from "./Excerpts.ts"
import { type Page, pagesOf } from "./Pages.ts"
import { pageButtons } from "./Taps.ts"

const PER_PAGE = 10
const SUBJECTS_SHOWN = 4
/** A change this small is shown whole under its list, which saves the taps. */
const INLINE = { files: 3, lines: 40, characters: 2000 }

type View = ViewOf<"changes">

const hunksSpan = Effect.fnUntraced(function* (file: ChangedFile, hunks: string, { from, to, lead }: Page) {
  const { text, masked } = excerptOf(hunks, from, to, (yield* Secrets).rules(true))
  const span: Span = { style: "block", text: lead + text, diffOf: shownName(file.path) }
  if (isSecret(file)) return { ...span, redacted: hiddenLines(span.text.match(/^[-+]/gm)?.length ?? 0) }
  return masked === text ? span : { ...span, redacted: lead + masked }
})

const stateOf = (summary: Summary): string => {
  const { entries, ahead, isCommitted, task, unlisted } = summary
  const commits = ahead && `${count(ahead.count, "commit")} not in ${shownName(ahead.base, 60)}`
  if (task && entries === 0) return `No changes${task.isActive ? " yet" : ""}.`
  if (task) return totalsLine(summary) + (task.isActive ? ", as of its last finished turn" : "")
  if (isCommitted && ahead) {
    const subjects = firstFew(ahead.subjects, SUBJECTS_SHOWN, ahead.count).map((it) => `• ${it}`)
    return [`Nothing to commit. ${commits}:`, ...subjects, "", totalsLine(summary)].join("\n")
  }
  const lines = [
    entries === 0 ? "No changes." : totalsLine(summary),
    unlisted > 0 && `Only the first ${count(entries, "file")} are listed and counted.`,
    commits && `Also ${commits}.`,
  ]
  return lines.filter(Boolean).join("\n")
}

const actionsOf = (id: string, { summary, isPreview }: View): ReadonlyArray<ReadonlyArray<Button>> => {
  const { task, entries, isCommitted, canPush } = summary
  if (isPreview) return []
  const refresh = commandButton("🔄 Refresh", `/diff fresh ${id}`)
  const patch = isCommitted && entries > 0 ? [commandButton("📎 Patch", `/diff patch ${id}`)] : []
  const pr = canPush ? [commandButton("🚀 Pull request", `/pr for ${id}`)] : []
  if (!task) {
    const commit = !isCommitted && entries > 0 ? [commandButton("✅ Commit", `/commit for ${id}`)] : []
    return [
      [...commit, ...pr],
      [...patch, refresh],
    ]
  }
  const shows = { subject: subjectOf(TaskId.make(task.id)), version: task.version }
  const merge = commandButton("🔀 Merge", `/merge ${task.id}`, shows)
  return [
    task.isActive || entries === 0 ? [] : [merge, ...pr.map((it) => ({ ...it, shows }))],
    [...patch, refresh],
  ]
}

/** Each file's hunks, if all of them fit. */
const inlineHunks = Effect.fnUntraced(function* (summary: Summary, files: ReadonlyArray<ChangedFile>) {
  const isSmall = summary.entries <= INLINE.files && summary.added + summary.removed <= INLINE.lines
  if (!isSmall || files.some(({ bytes = 0, kind }) => !kind && bytes > INLINE.characters)) return []
  const repository = yield* repositoryAt(summary.root)
  const diffs = yield* Effect.forEach(files, (file) => diffOfFile(repository, file))
  const length = diffs.reduce((sum, { hunks }) => sum + hunks.length, 0)
  if (length > INLINE.characters || diffs.some(({ isNewer }) => isNewer)) return []
  return yield* Effect.forEach(Arrays.zip(files, diffs), ([file, { hunks }]) =>
    hunks === ""
      ? Effect.succeed(undefined)
      : hunksSpan(file, hunks, { from: 0, to: hunks.length, lead: "" }),
  )
})

export const listMessage = Effect.fnUntraced(function* (id: string, view: View, page: number) {
  const { summary } = view
  const [first, pages] = [page * PER_PAGE, Math.ceil(summary.entries / PER_PAGE)]
  const files = yield* (yield* ViewRepo).files(id, first, PER_PAGE)
  const inline = yield* inlineHunks(summary, files)
  const branch = summary.task ? "" : ` · ${branchLine(summary)}`
  const pieces: Array<Piece> = ["📄 ", bold(shownName(summary.title, 60)), `${branch}\n${stateOf(summary)}`]
  for (const [at, file] of files.entries()) {
    if (file.area !== files[at - 1]?.area)
      pieces.push("\n", ...(AREA_NAMES[file.area] ? ["\n", bold(AREA_NAMES[file.area])] : []))
    pieces.push(`\n${first + at + 1}. `, code(shownName(file.path, 80)), `  ${factsOf(file)}`)
    if (inline[at]) pieces.push("\n", inline[at])
  }
  if (pages > 1) pieces.push(`\n\nPage ${page + 1} of ${pages.toLocaleString("en-US")}`)
  const perFile = files.map(({ path }, at) =>
    commandButton(
      `${first + at + 1}. ${shownName(posix.basename(path), 22)}`,
      `/diff file ${id} ${first + at}`,
    ),
  )
  const jump = Math.max(10, Math.ceil(pages / 10))
  const jumps = [
    ...(page >= jump ? [commandButton(`⏪ Page ${page + 1 - jump}`, `/diff list ${id} ${page - jump}`)] : []),
    ...(page + jump < pages
      ? [commandButton(`Page ${page + 1 + jump} ⏩`, `/diff list ${id} ${page + jump}`)]
      : []),
  ]
  const paging = pageButtons(page, pages, `/diff list ${id}`)
  const buttons = buttonRows(...Arrays.chunksOf(perFile, 2), paging, jumps, ...actionsOf(id, view))
  return { ...say(...pieces), buttons, single: true } satisfies Content
})

export interface Position {
  readonly index: number
  readonly page: number
  /** A number for the hunks whose page this is. Another means that the file has changed between two pages. */
  readonly seen: number | undefined
  readonly unfold: boolean
}

export const fileMessage = Effect.fnUntraced(function* (id: string, { summary }: View, position: Position) {
  const { index, seen, unfold } = position
  const [file] = yield* (yield* ViewRepo).files(id, index, 1)
  if (!file) return yield* refuse("That file is not in this list. Send /diff again.")
  const { hunks, note, isFolded, isNewer } = yield* diffOfFile(
    yield* repositoryAt(summary.root),
    file,
    unfold,
  )
  const version = Number.parseInt(hash("sha1", hunks).slice(0, 5), 16)
  const pages = pagesOf(hunks)
  const page = seen === version ? position.page : 0

  const where = [
    AREA_NAMES[file.area].toLowerCase(),
    `file ${index + 1} of ${summary.entries.toLocaleString("en-US")}`,
    pages.length > 1 && `page ${page + 1} of ${pages.length}`,
  ]
  const facts = [!isNewer && factsOf(file), ...where].filter(Boolean).join(" · ")
  const pieces: Array<Piece> = ["📄 ", code(shownName(file.path, 200)), `\n${facts}`]
  if (isNewer) pieces.push("\n⚠️ It has changed since the list was made. This is how it is now.")
  if (note) pieces.push(`\n${note}`)
  if (hunks !== "") pieces.push("\n", yield* hunksSpan(file, hunks, pages[page] as Page))

  const toFile = (text: string, to: number): ReadonlyArray<Button> =>
    to >= 0 && to < summary.entries ? [commandButton(text, `/diff file ${id} ${to}`)] : []
  const back = commandButton("↩️ Back", `/diff list ${id} ${Math.floor(index / PER_PAGE)}`)
  const buttons = buttonRows(
    isFolded ? [commandButton("👁 Show anyway", `/diff whole ${id} ${index}`)] : [],
    pageButtons(page, pages.length, `/diff ${unfold ? "whole" : "file"} ${id} ${index} ${version}`),
    [...toFile("⏮ File", index - 1), back, ...toFile("File ⏭", index + 1)],
  )
  return { ...say(...pieces), buttons, single: true } satisfies Content
})
