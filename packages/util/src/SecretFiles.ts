// Files whose whole content is secret, known by their names.
import { count } from "./Text.ts"

/** Checked into repositories on purpose, with no real values. */
const SAMPLE = /[._-](example|sample|template|dist|defaults?|schema)(\.|$)/

const SECRET_NAMES = [
  /^\.env(rc)?([._-].*)?$/,
  /\.env$/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)/,
  /^[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|dev\.vars)$/,
  /^\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$/,
]
const SECRET_PLACES = /(^|\/)\.(aws\/credentials|docker\/config\.json|kube\/config|config\/gh\/hosts\.yml)$/

/** True for `.env`, `server.pem` and the like, and false for `.env.example`. */
export const isSecretFile = (path: string): boolean => {
  const end = path.slice(-300).toLowerCase().replaceAll("\\", "/")
  const name = end.slice(end.lastIndexOf("/") + 1)
  return SECRET_PLACES.test(end) || (!SAMPLE.test(name) && SECRET_NAMES.some((pattern) => pattern.test(name)))
}

/** The first secret file that the start of a text, such as a shell command, names. */
export const secretFileIn = (text: string): string | undefined =>
  text
    .slice(0, 4000)
    .split(/[\s"'`;&|()<>{},=:*?]+/)
    .find(isSecretFile)

export const HIDDEN = "hidden: a secret file"

/** Stands in for a secret file's content, after its path. */
export const hiddenLines = (lines: number): string => `[${count(lines, "line")} ${HIDDEN}]`

const FILE_HEADER = /^(?:---|\+\+\+) "?([^\t"]+)/

/**
 * Returns a function that takes a unified diff, whole or in runs of whole lines, and puts a count in place of the
 * changes to each secret file. `isLast` says that no more follows.
 */
export const makeDiffHider = (): ((text: string, isLast: boolean) => string) => {
  let [inHunks, secret, hidden] = [false, false, 0]
  const leaveFile = (): ReadonlyArray<string> => {
    const note = inHunks && secret ? [hiddenLines(hidden)] : []
    ;[inHunks, secret, hidden] = [false, false, 0]
    return note
  }
  return (text, isLast) => {
    if (!secret && isLast && !/^(?:---|\+\+\+) /m.test(text)) return text
    const shown: Array<string> = []
    for (const line of text.split("\n")) {
      if (inHunks && !/^[-+ @\\]/.test(line)) shown.push(...leaveFile())
      // Inside a hunk, a line that looks like a header is the file's own text.
      if (!inHunks) {
        const path = FILE_HEADER.exec(line)?.[1]
        inHunks = line.startsWith("@@")
        if (!inHunks) secret = path !== undefined && (secret || isSecretFile(path.trim()))
      }
      if (!inHunks || !secret) shown.push(line)
      else if (/^[-+]/.test(line)) hidden++
    }
    return [...shown, ...(isLast ? leaveFile() : [])].join("\n")
  }
}

const PATCH_HEADING = /^(?=\*\*\* )/m

/**
 * The input of a call that edits these paths, with a count in place of the content of each secret file. A patch
 * has a `*** ` heading for each file, and marks every line of content. Undefined if there is nothing to hide.
 */
export const withoutSecretEdits = (input: string, paths: ReadonlyArray<string>): string | undefined => {
  const secret = paths.filter(isSecretFile)
  if (secret.length === 0) return undefined
  const linesIn = (text: string): number => (text.match(/^[-+]/gm) ?? text.split("\n")).length
  if (!input.startsWith("*** ") && secret.length === paths.length)
    return `${paths.join("\n")}\n${hiddenLines(linesIn(input))}`
  const hide = (section: string): string => {
    const [heading = "", ...lines] = section.split("\n")
    // Content that moves into another file is about to be that file's.
    if (!secret.some((path) => heading.endsWith(` ${path}`))) return section
    const rest = lines.filter((line) => !/^[-+ @\\]/.test(line))
    return [heading, hiddenLines(linesIn(section)), ...rest].join("\n")
  }
  return input.split(PATCH_HEADING).map(hide).join("")
}
