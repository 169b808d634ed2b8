// What the web chat's review screens send and get. The page imports only the types.
import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

const Text = Schema.String
const Count = Schema.NonNegativeInt
const MaybeText = Schema.optional(Text)
const MaybeCount = Schema.optional(Schema.Number)
const MaybeBoolean = Schema.optional(Schema.Boolean)

/** Whose folder: a conversation's, by its route's id, or a task's. */
export const Target = Schema.Union(Schema.Struct({ topic: Count }), Schema.Struct({ task: Count }))
export type Target = typeof Target.Type

/** A file that is partly staged has two of these. They are stored as JSON, so new fields must be optional. */
export const ChangedFile = Schema.Struct({
  /** From the top of the repository. In a name that is not UTF-8, each byte past ASCII is a lone surrogate. */
  path: Text,
  oldPath: MaybeText,
  area: Schema.Literal("conflict", "staged", "unstaged", "untracked", "committed"),
  status: Schema.Literal("added", "modified", "deleted", "renamed"),
  /** Absent for ordinary text. A `repository` is an untracked folder with its own git. */
  kind: Schema.optional(Schema.Literal("binary", "generated", "submodule", "repository")),
  /** Absent where lines were not counted. */
  added: MaybeCount,
  removed: MaybeCount,
  /** The size of an untracked file. */
  bytes: MaybeCount,
  /** Such as "now executable". */
  note: MaybeText,
  /** The ids of the two sides, where git has them. */
  before: MaybeText,
  after: MaybeText,
  /** Changes whenever the file on disk does. */
  stamp: MaybeText,
})
export type ChangedFile = typeof ChangedFile.Type

/** All but the files of a set of changes. Stored as JSON, so new fields must be optional. */
export const Summary = Schema.Struct({
  root: Text,
  /** The folder's name, or the task's title. */
  title: Text,
  /** Absent for a detached HEAD. */
  branch: MaybeText,
  /** Absent before the first commit. */
  head: MaybeText,
  /** What git is in the middle of. */
  doing: Schema.optional(Schema.Literal("merge", "rebase", "cherry-pick", "revert")),
  /** The commits that `base` lacks, with the newest subjects. `from` is where they fork. */
  ahead: Schema.optional(
    Schema.Struct({ base: Text, from: Text, count: Count, subjects: Schema.Array(Text) }),
  ),
  /** The files are those of these commits, and not uncommitted ones. */
  isCommitted: Schema.Boolean,
  /** There is a remote, and something to ask a pull for. */
  canPush: MaybeBoolean,
  /** How many entries are listed, for how many files, and how many more there are past the limit. */
  entries: Count,
  files: Count,
  unlisted: Count,
  added: Count,
  removed: Count,
  task: Schema.optional(Schema.Struct({ id: Count, version: Text, isActive: Schema.Boolean })),
})
export type Summary = typeof Summary.Type

/** `view` names these very changes in later calls, and `folder` is where their paths start. */
export const ListChanges = endpoint(
  "review/changes",
  Schema.Struct({ target: Target }),
  Schema.Struct({ view: Text, folder: Text, summary: Summary, files: Schema.Array(ChangedFile) }),
)

export const FileDiff = Schema.Struct({
  /** Unified hunks, with no file header. Empty where `note` says all. */
  hunks: Text,
  note: MaybeText,
  /** It is generated, and its hunks come only when they are asked for. */
  isFolded: MaybeBoolean,
  /** The file has changed since it was listed. The hunks are those of now. */
  isNewer: MaybeBoolean,
})
export type FileDiff = typeof FileDiff.Type

export const ReadDiff = endpoint(
  "review/diff",
  Schema.Struct({ view: Text, index: Count, unfold: MaybeBoolean }),
  FileDiff,
)

export const Comment = Schema.Struct({
  path: Text,
  line: Count,
  /** `old` is a removed line, numbered as it was. */
  side: Schema.Literal("old", "new"),
  /** The line as it was shown. */
  code: Text,
  text: Text,
})
export type Comment = typeof Comment.Type

/** Sending the same `key` again sends nothing. */
export const SendComments = endpoint(
  "review/comments",
  Schema.Struct({ target: Target, key: Text, comments: Schema.Array(Comment), note: Text }),
  Text,
)

export const CloseTask = endpoint(
  "review/close",
  Schema.Struct({ view: Text, action: Schema.Literal("merge", "discard") }),
  Text,
)

/** What a commit or a pull request would do. `plan` names it for `Ship`. */
export const Preview = Schema.Struct({
  plan: Text,
  heading: Text,
  /** The commit's message, or the pull request's title. */
  message: Text,
  items: Schema.Array(Text),
  notes: Schema.Array(Text),
  /** There are unstaged changes that it could take too. */
  canTakeAll: Schema.Boolean,
})
export type Preview = typeof Preview.Type

export const PreviewShipping = endpoint(
  "review/preview",
  Schema.Struct({ target: Target, view: Text, action: Schema.Literal("commit", "pr"), all: MaybeBoolean }),
  Preview,
)

export const Outcome = Schema.Struct({
  isDone: Schema.Boolean,
  text: Text,
  /** What a hook or git printed. */
  output: MaybeText,
  url: MaybeText,
})
export type Outcome = typeof Outcome.Type

export const Ship = endpoint("review/ship", Schema.Struct({ plan: Text, message: Text }), Outcome)

export const FolderEntry = Schema.Struct({ name: Text, isFolder: Schema.Boolean })
export type FolderEntry = typeof FolderEntry.Type

export const Opened = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("folder"),
    entries: Schema.Array(FolderEntry),
    isCut: Schema.Boolean,
  }),
  Schema.Struct({ kind: Schema.Literal("text"), text: Text }),
  /** `data` is in base64. */
  Schema.Struct({ kind: Schema.Literal("picture"), type: Text, data: Text }),
  Schema.Struct({ kind: Schema.Literal("unreadable"), why: Text }),
  /** Ask again with this `stamp` once the person has agreed. */
  Schema.Struct({ kind: Schema.Literal("guarded"), why: Text, realPath: Text, stamp: Text }),
)
export type Opened = typeof Opened.Type

/** The `path` that comes back starts at the target's folder, or is absolute if it lies elsewhere. */
export const OpenPath = endpoint(
  "review/open",
  Schema.Struct({ target: Target, path: Text, stamp: MaybeText }),
  Schema.Struct({ folder: Text, path: Text, opened: Opened }),
)
