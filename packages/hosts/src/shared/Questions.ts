// The questions that Claude Code's and Grok's models ask, which have the same shape.
import type { PromptRequest } from "@c3/core/ports/Prompt"
import { Array, Schema } from "effect"
import { maybe } from "./Decoder.ts"

const Choice = Schema.Struct({
  label: Schema.String,
  description: maybe(Schema.String),
  preview: maybe(Schema.String),
})

export const Questions = Schema.NonEmptyArray(
  Schema.Struct({
    question: Schema.String,
    options: Schema.Array(Choice),
    multiSelect: maybe(Schema.Boolean),
  }),
)

export const questionsCard = (asked: typeof Questions.Type): PromptRequest => ({
  kind: "questions",
  questions: Array.map(asked, ({ question, options, multiSelect = false }) => ({
    text: question,
    options: options.map(({ label, description, preview }) => ({
      label,
      ...(description && { description }),
      ...(preview && { preview }),
    })),
    multiple: multiSelect,
  })),
  skippable: true,
})
