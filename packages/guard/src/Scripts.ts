// Takes a command line out of the `bash -lc '…'` in which a host may wrap it.

/** The model can name the shell, so only the system's own are left out of what a card shows. */
const WRAPPER = /^(?:\/usr(?:\/local)?|\/opt\/homebrew|\/run\/current-system\/sw)?\/bin\/(?:ba|z)?sh -l?c /
const PIECE = /'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|([\w@%+=:,./-]+)/gsy
/** Past this the command stays as it is, which keeps the matching quick. */
const LONGEST = 100_000

/** Anything but a shell with one quoted script is returned as it is. */
export const scriptOf = (command: string): string => {
  const [wrapper] = WRAPPER.exec(command) ?? []
  if (wrapper === undefined || command.length > LONGEST) return command
  const word = command.slice(wrapper.length)
  const pieces = [...word.matchAll(PIECE)]
  if (pieces.reduce((length, [whole]) => length + whole.length, 0) !== word.length) return command
  const script = pieces.map(
    ([, single, double, bare]) => single ?? bare ?? double?.replace(/\\(["$`\\])/g, "$1"),
  )
  return script.join("") || command
}
