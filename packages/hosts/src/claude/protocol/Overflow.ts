// Recognises the errors of a conversation that no longer fits the model's context.

/** Give it the text of an error, never of an answer. */
export const isOverflow = (error: string): boolean =>
  /prompt is too long|input is too long|conversation too long|context limit reached|exceed context limit|context window limit/i.test(
    error,
  )
