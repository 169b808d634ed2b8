// Words a task's commits and its branch, with no model turn of their own.
import { count, preview } from "@c3/util/Text"
import { Effect } from "effect"
import { posix } from "node:path"
import { git, namesIn } from "./Git.ts"

const MAX_SUBJECT = 72
const MAX_SLUG = 40
const SUBJECTS_LISTED = 20

export const ASK_FOR_SUBJECT =
  'If you changed files, make the last line of your last message "Commit: " and a subject of at most 72 characters ' +
  "that says what the change does, in the style of the repository's log."

const SUBJECT_LINE = /^[ \t>*_`-]{0,8}commit(?: subject| message)?[*_]{0,2}:[*_]{0,2}[ \t]+(\S.*)$/gim

/** By their past tense. */
const VERBS = new Map(
  (
    "Add Fix Implement Refactor Document Convert Extract Correct Revert Bump Remove Update Rename Replace " +
    "Create Delete Move Change Improve Migrate Upgrade Enable Disable"
  )
    .split(" ")
    .map((verb) => [`${verb.toLowerCase().replace(/e$/, "")}ed`, verb]),
)

/** "I added paging to /users. It…" gives "Add paging to /users". */
const subjectInProse = (summary: string): string | undefined => {
  const plain = summary.slice(0, 400).replace(/[*`]/g, "").trim()
  const [, verb = "", rest = ""] =
    /^(?:Done[.:!]\s+)?(?:I(?:['’]ve| have)? )?(\w+) (.+?)(?:[.:;!](?:\s|$)|\n|$)/.exec(plain) ?? []
  const imperative = VERBS.get(verb.toLowerCase())
  const subject = `${imperative} ${rest}`
  return imperative && rest.includes(" ") && subject.length <= MAX_SUBJECT
    ? preview(subject, MAX_SUBJECT)
    : undefined
}

/** Takes the subject out of an agent's last message. */
export const splitSubject = (
  text: string,
): { readonly summary: string; readonly subject: string | undefined } => {
  const line = [...text.matchAll(SUBJECT_LINE)].at(-1)
  if (!line) return { summary: text, subject: subjectInProse(text) }
  const words = preview(line[1] ?? "", 200).replace(/^[*`"“]+(.*?)[*`"”]+$/, "$1")
  const subject = preview(words.replace(/\.$/, ""), MAX_SUBJECT)
  const summary = (text.slice(0, line.index) + text.slice(line.index + line[0].length)).trim()
  return { summary: summary || subject, subject: subject || undefined }
}

/** Names the files that a diff command lists, for a change that nobody has described. */
export const subjectOfDiff = Effect.fnUntraced(function* (
  cwd: string,
  command: string,
  ...args: Array<string>
) {
  const fields = namesIn(yield* git(cwd, command, "-z", "--name-status", "--no-renames", ...args))
  const kinds = new Set(fields.filter((_, at) => at % 2 === 0))
  const names = fields.filter((_, at) => at % 2 === 1)
  const verb = kinds.size > 1 ? "Update" : kinds.has("A") ? "Add" : kinds.has("D") ? "Remove" : "Update"
  const [first = "files", second] = names.slice(0, 2).map((name) => preview(posix.basename(name), 30))
  const rest = names.length > 2 ? count(names.length - 1, "other file") : second
  return `${verb} ${first}${rest ? ` and ${rest}` : ""}`
})

/** Words all the commits after `from` as one. `subject` is the agent's own for the task, if it gave one. */
export const describeCommits = Effect.fnUntraced(function* (
  cwd: string,
  from: string,
  subject: string | undefined,
) {
  const log = yield* git(
    cwd,
    "log",
    "--no-show-signature",
    "--no-merges",
    "--reverse",
    "--format=%s",
    `${from}..HEAD`,
  )
  const all = [...new Set(log.split("\n").filter(Boolean))]
  const listed = all.slice(0, SUBJECTS_LISTED).map((it) => `- ${it}`)
  return {
    subject:
      subject ?? (all.length === 1 ? all.join() : yield* subjectOfDiff(cwd, "diff-tree", "-r", from, "HEAD")),
    body: all.length > 1 ? listed.join("\n") : "",
  }
})

/** The first words of a goal, for a branch's name. Empty if it has none in Latin letters. */
export const slugOf = (goal: string): string => {
  const [line = ""] = goal.slice(0, 300).split("\n")
  const words =
    line
      .replace(/\w+:\/\/\S+/g, "")
      .normalize("NFKD")
      .replace(/[\p{M}'’]/gu, "")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  // A very long word is more likely a key or a hash than a name.
  const slug = words.filter((it) => it.length <= 20 && !/^(please|the|an?)$/.test(it)).join("-")
  return slug.length <= MAX_SLUG ? slug : slug.slice(0, slug.lastIndexOf("-", MAX_SLUG))
}
