/** The last defence: no code should log a bot token in the first place. */
export const redact = (line: string): string => line.replace(/\d{5,}(:|%3A)[\w-]{20,}/g, "<token>")
