// Commands of the bridges that people come from, and what does their job here.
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
