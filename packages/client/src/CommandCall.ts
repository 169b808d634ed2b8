// What a command sends to the broker, and how the answer is printed. Like `ControlRequest`, it loads no Effect.
export type Values = Readonly<Record<string, string | boolean | undefined>>

/** Text from a chat or an agent must not drive the terminal. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "�")

const workingFolder = (): string | undefined => {
  try {
    return process.cwd()
  } catch {
    // The shell may stand in a worktree that has just been merged or discarded.
    return undefined
  }
}

export const requestOf = (values: Values) => ({
  values,
  cwd: workingFolder(),
  timezone: process.env.TZ,
  pid: process.pid,
})

export const outputOf = ({ text, raw }: { readonly text: string; readonly raw: boolean }): string =>
  raw && !process.stdout.isTTY ? text : printable(text)
