// Pi as a live host. It has no approvals of its own, so its cards are for the dialogs that c3's extension opens.
import type { ToolUse } from "@c3/core/ports/Runner"
import { hunksBetween } from "@c3/util/Diffs"
import { Schema } from "effect"
import { resolve } from "node:path"
import { describeCall } from "../acp/protocol/Permissions.ts"
import { extensionHost } from "../extension/Driver.ts"
import type { ExtensionHost } from "../extension/ExtensionHost.ts"
import { callCard, denialOf, shellUse } from "../shared/CallCards.ts"
import { decoder, Values } from "../shared/Decoder.ts"
import { changeAt } from "../shared/EditedFile.ts"

const decodeCall = decoder(Schema.Struct({ name: Schema.String, input: Values }))
const decodeTitle = decoder(Schema.Struct({ title: Schema.String }))
const decodeEdits = decoder(Schema.Array(Schema.Struct({ oldText: Schema.String, newText: Schema.String })))

/** Comparing takes time, and the card then shows the call itself. */
const MAX_COMPARED_EDITS = 20
/** Pi expands these, so such a path may be outside the folder though it looks relative. */
const EXPANDED = /^(~|@|file:)/

const useOf = (id: string, name: string, given: typeof Values.Type, folder: string): ToolUse => {
  const { input } = describeCall({ toolCallId: id, rawInput: given })
  const { command, path, content } = given
  if (name === "bash" && typeof command === "string") return shellUse(id, command)
  if ((name !== "write" && name !== "edit") || typeof path !== "string")
    return { id, tool: name, input, action: { kind: "other" } }

  const edits = name === "edit" ? decodeEdits(given.edits) : undefined
  const change =
    name === "write" && typeof content === "string"
      ? { diff: hunksBetween("", content), note: "the whole file" }
      : edits &&
        edits.length <= MAX_COMPARED_EDITS && {
          diff: edits.map((it) => hunksBetween(`${it.oldText}\n`, `${it.newText}\n`)).join("\n"),
        }
  const changes = change
    ? [
        EXPANDED.test(path)
          ? { path, ...change }
          : changeAt(folder, resolve(folder, path), change.diff, change.note),
      ]
    : undefined
  return {
    id,
    tool: name === "edit" ? "Edit" : "Write",
    input,
    action: { kind: "edit", paths: [path] },
    changes,
  }
}

export const piCardFor: ExtensionHost["cardFor"] = ({ key, type, data }, folder) => {
  if (type !== "tool") return decodeTitle(data)?.title || "a dialog of another extension"
  const call = decodeCall(data)
  if (!call) return undefined
  const use = useOf(key, call.name, call.input, folder)
  const isUnclear = use.action.kind === "edit" && use.action.paths.some((path) => EXPANDED.test(path))
  return {
    ...callCard(use, isUnclear ? "The file may be outside the project." : undefined),
    answerWith: (verdict) => (verdict.choice === "allow" ? {} : { denial: denialOf(verdict) }),
  }
}

export const attachedPi = extensionHost({
  host: "pi",
  label: "Pi",
  hasTabs: false,
  canSetModel: true,
  whyNot: {
    setMode:
      'Pi has no modes. For fewer cards, tap "Allow this turn", or start it at the desk with: pi --c3-unchecked',
  },
  cardFor: piCardFor,
})
