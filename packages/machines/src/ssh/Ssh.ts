// The command lines that reach c3 on another machine through the person's own OpenSSH, and what their failures mean.
import type { Folders } from "@c3/core/runtime/Paths"
import { shellWord } from "@c3/util/Programs"
import { preview } from "@c3/util/Text"
import { join } from "node:path"
import type { Dial } from "../Dial.ts"

/** The key that allows only the link, if the person has accepted one. */
export const linkKeyFile = ({ state }: Folders): string => join(state, "link-key")

/**
 * Nobody is there to answer a question. The other end gets no agent and no port, as a member is not trusted. A shared
 * connection would hang after a sleep. All else comes from the person's SSH config.
 */
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=10",
  "ForwardAgent=no",
  "ForwardX11=no",
  "ClearAllForwardings=yes",
  "ControlPath=none",
  "RemoteCommand=none",
].flatMap((option) => ["-o", option])

const MISSING = "c3-is-missing"

const USUAL_FOLDERS =
  '"$HOME"/.local/bin "$HOME"/.npm-global/bin "$HOME"/.volta/bin "$HOME"/.nix-profile/bin ' +
  '"$HOME"/.nvm/versions/node/*/bin /opt/homebrew/bin /usr/local/bin'

/**
 * A login over SSH has a bare PATH, so this asks the person's own shell for its, and adds the usual folders. It has no
 * single quote, backslash or line break, which not every login shell would pass on.
 */
const FIND_PATH = [
  'P=$("${SHELL:-sh}" -lic "echo; echo c3-path; printenv PATH" </dev/null 2>/dev/null | sed -n "/c3-path/{n;p;}")',
  'PATH="${P:-$PATH}:$PATH"',
  `for d in ${USUAL_FOLDERS}; do [ -d "$d" ] && PATH="$PATH:$d"; done`,
  "export PATH",
].join("; ")

/** Each gets the program as `$0`. */
const ON_PATH = `${FIND_PATH}; command -v "$0" >/dev/null && exec "$0" "$@"; echo ${MISSING} >&2; exit 127`
const AS_SAVED = `L=$1; shift; [ -x "$0" ] && [ -f "$L" ] && exec "$0" "$L" "$@"; ${FIND_PATH}; command -v c3 >/dev/null && exec c3 "$@"; echo ${MISSING} >&2; exit 127`

type CommandLine = readonly [string, ...Array<string>]

const over = (
  { ssh, target }: Omit<Dial, "program">,
  options: ReadonlyArray<string>,
  words: ReadonlyArray<string>,
): CommandLine => [
  ...ssh,
  "-T",
  ...OPTIONS,
  ...options,
  "--",
  target,
  ["sh", "-c", ...words].map(shellWord).join(" "),
]

/** Runs `c3`, or the given program, with the PATH of the person's shell there. */
export const remoteCommand = (
  dial: Omit<Dial, "program">,
  program: string,
  args: ReadonlyArray<string>,
): CommandLine => over(dial, [], [ON_PATH, program, ...args])

/** Starts the other end of a link. It looks for c3 only if that has moved. */
export const linkCommand = (dial: Dial, peer: ReadonlyArray<string>, key: string | undefined): CommandLine =>
  over(dial, key === undefined ? [] : ["-i", key], [AS_SAVED, ...dial.program, "link", ...peer])

export interface Trouble {
  /** The cause and the fix. */
  readonly message: string
  /** Trying again soon will not help. */
  readonly needsPerson: boolean
}

/** Reads what SSH or the other end printed on its way out. */
export const explainSsh = ({ ssh, target }: Omit<Dial, "program">, stderr: string): Trouble => {
  const login = [...ssh, target].map(shellWord).join(" ")
  const lasting = (message: string): Trouble => ({ message, needsPerson: true })
  if (/HOST IDENTIFICATION HAS CHANGED|host key .* has changed/i.test(stderr))
    return lasting(
      `The host key of ${target} has changed, so it may be another machine. For what to do, run: ${login}`,
    )
  if (/Host key verification failed/i.test(stderr))
    return lasting(
      `SSH does not know the host key of ${target}. Log in once to check and accept it: ${login}`,
    )
  if (/Permission denied \(|Too many authentication failures/i.test(stderr))
    return lasting(
      `${target} accepts none of your SSH keys, and c3 cannot type a password. Add a key with: ssh-copy-id ${shellWord(target)}\nIf the key has a passphrase, run: ssh-add`,
    )
  if (stderr.includes(MISSING))
    return lasting(`c3 is not installed on ${target}. Install it there, or give its path with --c3.`)
  if (/env: .?node.?: No such file|node: not found/.test(stderr))
    return lasting(
      `c3 is on ${target}, but Node is not on the PATH of your shell there. Install Node 20.19 or newer.`,
    )
  const last = preview(stderr.trim().split("\n").at(-1) ?? "", 300).replace(/^(ssh|c3): /, "")
  if (/Could not resolve hostname/i.test(stderr))
    return { message: `${last}. Check the name, and the network.`, needsPerson: false }
  return { message: last || "The connection closed.", needsPerson: false }
}
