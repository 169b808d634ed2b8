// The error whose message is written for a person.
import { Schema } from "effect"

/** What was asked will not or cannot be done. The message is shown as it is, and says what to do next. */
export class Refusal extends Schema.TaggedError<Refusal>()("Refusal", { message: Schema.String }) {}

export const refuse = (message: string): Refusal => new Refusal({ message })
