import { Schema } from "effect"

/** c3 will not or cannot do what was asked. The message is shown as it is, and says what to do next. */
export class Refusal extends Schema.TaggedError<Refusal>()("Refusal", { message: Schema.String }) {}

export const refuse = (message: string): Refusal => new Refusal({ message })
