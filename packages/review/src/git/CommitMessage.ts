// Proposes a commit message from the names of the changed files, with no model.
import { count, shorten } from "@c3/util/Text"
import { String as Strings } from "effect"
import { posix } from "node:path"
import type { ChangedFile } from "../Api.ts"
import { shownName } from "./Names.ts"

const MAX_SUBJECT = 72
const VERBS = { added: "add", modified: "update", deleted: "remove", renamed: "rename" } as const
const CONVENTIONAL = /^[a-z]+(\([^)]*\))?!?: /

const listed = (names: ReadonlyArray<string>): string =>
  names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}` : names.join()

const nameOf = (path: string): string => shownName(posix.basename(path), 40)

const commonFolder = (files: ReadonlyArray<ChangedFile>): string =>
  files
    .map(({ path }) => path.split("/").slice(0, -1))
    .reduce((common, names) => {
      const differs = common.findIndex((name, at) => name !== names[at])
      return differs < 0 ? common : common.slice(0, differs)
    })
    .join("/")

const describe = (files: ReadonlyArray<ChangedFile>): string => {
  const [first] = files
  if (first?.oldPath && files.length === 1) {
    const isMoved = nameOf(first.oldPath) === nameOf(first.path)
    return isMoved
      ? `move ${nameOf(first.path)} to ${shownName(posix.dirname(first.path), 40)}`
      : `rename ${nameOf(first.oldPath)} to ${nameOf(first.path)}`
  }
  const groups = Object.entries(VERBS)
    .map(([status, verb]) => ({ verb, names: files.filter((it) => it.status === status) }))
    .filter(({ names }) => names.length > 0)
  const named = groups
    .map(({ verb, names }) => `${verb} ${listed(names.slice(0, 9).map(({ path }) => nameOf(path)))}`)
    .join("; ")
  if (files.length <= 4 && named.length <= MAX_SUBJECT - 8) return named
  const folder = commonFolder(files)
  const verb = groups.length === 1 ? groups[0]?.verb : "update"
  return `${verb} ${count(files.length, "file")}${folder && ` in ${shownName(folder, 40)}`}`
}

const typeOf = (files: ReadonlyArray<ChangedFile>): string =>
  files.every(({ path }) => /^docs?\/|\.(md|rst)$/.test(path))
    ? "docs"
    : files.every(({ path }) => /(^|[/._])(tests?|spec)[/._]/.test(path))
      ? "test"
      : "chore"

/** It follows Conventional Commits where most of the `recent` subjects do, as a hook may then insist on it. */
export const proposeMessage = (files: ReadonlyArray<ChangedFile>, recent: ReadonlyArray<string>): string => {
  const written = files.filter(({ kind }) => kind !== "generated")
  const text = describe(written.length > 0 ? written : files)
  const isConventional = 2 * recent.filter((it) => CONVENTIONAL.test(it)).length > recent.length
  const subject = isConventional ? `${typeOf(files)}: ${text}` : Strings.capitalize(text)
  return shorten(subject, MAX_SUBJECT)
}
