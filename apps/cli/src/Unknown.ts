// What to say about a command that c3 does not have.
import type { CliUsage } from "@c3/core/runtime/CliCommand"
import { AutoCorrect, CliConfig } from "@effect/cli"

/** Commands of the bridges that people come from, and what does their job here. */
const REPLACED: ReadonlyArray<readonly [RegExp, string]> = [
  [/^install-(claude|codex)-shim$/, "Hosts need no shim. Run: c3 install $1"],
  [/^uninstall-(claude|codex)-shim$/, "To remove the Go C3's shims, run: c3 import --remove-old"],
  [
    /^release$/,
    "A topic is freed when its session ends or detaches. To take one from a live session, attach and tap Allow.",
  ],
  [
    /^(setup-cron|remove-cron|watcher)$/,
    "The broker watches its tasks itself. To start it at login, run: c3 service install",
  ],
]

export const replacementOf = (typed: string): string | undefined => {
  const name = typed.toLowerCase()
  const found = REPLACED.find(([pattern]) => pattern.test(name))
  return found && name.replace(...found)
}

/** Suggests a command whose name is at most two edits away, or else the help. */
export const suggestion = (all: ReadonlyArray<CliUsage>, typed: string): string => {
  const distance = (name: string): number =>
    AutoCorrect.levensteinDistance(name, typed.slice(0, 40), CliConfig.defaultConfig)
  const lengthGap = (name: string): number => Math.abs(name.length - typed.length)
  const [nearest] = all
    .flatMap(({ name, synonyms = [] }) => [name, ...synonyms])
    .map((name) => name.replace(/ .*/, ""))
    .filter((name) => distance(name) <= Math.min(2, typed.length / 2))
    .sort((left, right) => distance(left) - distance(right) || lengthGap(left) - lengthGap(right))
  return nearest ? `Did you mean: c3 ${nearest}` : "See: c3 --help"
}
