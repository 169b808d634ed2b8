// Tells which commands and rules may never be granted for good, because the `c3` CLI has an operator's rights.
import { parse } from "unbash"
import { canLaunchAnything } from "./Launchers.ts"
import { readingsOf } from "./Readings.ts"
import { programOf, valueOf } from "./Words.ts"

const unquote = (text: string): string => text.replace(/["'\\]/g, "").toLowerCase()

/** Errs towards yes: a command that only mentions `c3` costs the person an Always button, and no more. */
export const namesC3 = (command: string): boolean =>
  /(?<![\w.-])c3(-broker)?(\.(cjs|cmd|ps1)|@\S*)?(?![\w./-])|\bdist\/cli\.[cm]js|c3-control\.sock/.test(
    unquote(readingsOf(command).join("\n")),
  )

/** Whether a shell rule, such as `git status *` or `npm:*`, could match a command that runs the `c3` CLI. */
export const couldRunC3 = (rule: string | undefined): boolean => {
  if (!rule || namesC3(rule)) return true
  if (!rule.includes("*")) return false
  const fixed = rule.replace(/:\*$/, " *").split("*", 1)[0] ?? ""
  if (/[$`;&|(]|[^\S \t]/.test(fixed)) return true
  // The last word is unfinished unless a space follows it.
  const { commands, errors } = parse(fixed.slice(0, fixed.lastIndexOf(" ") + 1))
  const command = commands[0]?.command
  if (errors?.length || command?.type !== "Command" || !command.name) return true
  const words = [command.name, ...command.args].map((it) => (it.type === "Word" ? valueOf(it) : it.text))
  const program = programOf(words[0] ?? "")
  // Hosts differ in how they match quotes and redirections, so the words that decide must be plain.
  const isPlainUpTo = (end = fixed.length): boolean => !/["'\\<>]/.test(fixed.slice(0, end + 1))
  if (program === undefined || command.name.text.includes("=") || !isPlainUpTo(command.name.end)) return true
  return canLaunchAnything(program, isPlainUpTo(command.args[0]?.end) ? words[1]?.toLowerCase() : undefined)
}
