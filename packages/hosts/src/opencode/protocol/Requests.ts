// Turns OpenCode's requests for permission, and its questions, into cards.
import type { Action, ToolUse } from "@c3/core/ports/Runner"
import { Array, Predicate, Schema } from "effect"
import { resolve } from "node:path"
import { describeCall } from "../../acp/protocol/Permissions.ts"
import { callCard, type Card, commandFrom, hunksOf } from "../../shared/CallCards.ts"
import { decoder } from "../../shared/Decoder.ts"
import { changeAt, remarkOn } from "../../shared/EditedFile.ts"
import { questionsCard } from "../../shared/Questions.ts"
import type { Asked, Part, Permission } from "./Protocol.ts"

const decodeEdit = decoder(Schema.Struct({ filepath: Schema.String, diff: Schema.String }))
const decodeFiles = decoder(
  Schema.NonEmptyArray(
    Schema.Struct({
      filePath: Schema.String,
      type: Schema.String,
      patch: Schema.String,
      movePath: Schema.optional(Schema.String),
    }),
  ),
)

const text = (value: unknown): string | undefined => (Predicate.isString(value) ? value : undefined)

const editsOf = ({ metadata }: Permission, folder: string) => {
  const edit = decodeEdit(metadata)
  const files: ReturnType<typeof decodeFiles> =
    metadata.files === undefined
      ? edit && [{ filePath: edit.filepath, type: "update", patch: edit.diff }]
      : decodeFiles(metadata.files)
  if (!files) return undefined
  return {
    input: files.map(({ patch }) => patch).join("\n"),
    paths: files.flatMap(({ filePath, movePath }) => (movePath ? [filePath, movePath] : [filePath])),
    changes: files.map(({ filePath, type, patch, movePath }) =>
      changeAt(
        folder,
        resolve(folder, filePath),
        hunksOf(patch),
        remarkOn(folder, type, movePath && resolve(folder, movePath)),
      ),
    ),
  }
}

/** Why OpenCode asks, where that is not the tool itself. */
const reasonOf = ({ permission, patterns }: Permission): string | undefined =>
  ({
    external_directory: `It reaches outside the project: ${patterns.join(", ")}`,
    doom_loop: "It has made this same call several times in a row.",
  })[permission]

/** `call` is the tool's part, which holds the input that the request leaves out. */
export const permissionCard = (
  asked: Permission,
  call: Part | undefined,
  folder: string,
  asker: string | undefined,
): Card => {
  const { id, permission, metadata, patterns } = asked
  const given = call?.state?.input ?? {}
  const warning = reasonOf(asked)
  const card = (tool: string, input: string, action: Action, more: Partial<ToolUse> = {}): Card =>
    callCard({ id, tool, input, action, asker, ...more }, warning)

  const edits = permission === "edit" ? editsOf(asked, folder) : undefined
  if (edits)
    return card("Edit", edits.input, { kind: "edit", paths: edits.paths }, { changes: edits.changes })
  const line = call?.tool === "bash" || permission === "bash" ? text(metadata.command) : undefined
  if (line !== undefined) {
    const command = commandFrom(undefined, text(given.workdir), line)
    return card("Shell", command, { kind: "shell", command }, { description: text(given.description) })
  }
  const rawInput = [given, metadata].find((it) => Object.keys(it).length > 0) ?? { patterns }
  const { tool, input } = describeCall({ toolCallId: id, title: call?.tool ?? permission, rawInput })
  const path = text(given.filePath)
  // The card hides what would be written to a secret file.
  const isEdit = path !== undefined && (tool === "edit" || tool === "write")
  return card(tool, input, isEdit ? { kind: "edit", paths: [path] } : { kind: "other" })
}

export const askedCard = ({ questions }: Asked): Card => ({
  request: questionsCard(Array.map(questions, (it) => ({ ...it, multiSelect: it.multiple ?? false }))),
})

/** The command or path, for the progress message. */
export const detailOf = ({ state }: Part): string | undefined =>
  ["command", "filePath", "pattern", "url", "description"].map((key) => text(state?.input[key])).find(Boolean)
