// Says which paths an agent must stay out of: c3's own files, and the person's keys and logins.
import type { Denied } from "@c3/core/ports/Runner"
import { downloadFolder, type Folders, worktreeFolder } from "@c3/core/runtime/Paths"
import { isInside } from "@c3/util/Containment"
import { realPath } from "@c3/util/Folders"
import { foldCase } from "@c3/util/system/PathNames"
import { Effect } from "effect"
import { mkdir, readdir, stat } from "node:fs/promises"
import { homedir } from "node:os"
import { basename, dirname, join } from "node:path"

const KEYS = [
  ".ssh",
  ".gnupg/private-keys-v1.d",
  ".gnupg/secring.gpg",
  ".aws",
  ".azure",
  ".config/gcloud",
  ".config/gh/hosts.yml",
  ".docker/config.json",
  ".kube/config",
  ".git-credentials",
  ".netrc",
  "_netrc",
  ".pgpass",
  ".pypirc",
  ".password-store",
  ".local/share/keyrings",
  ".local/share/opencode/auth.json",
  ".gemini/oauth_creds.json",
  ".grok/auth.json",
  "AppData/Roaming/gcloud",
  "AppData/Roaming/GitHub CLI/hosts.yml",
  "AppData/Roaming/gnupg/private-keys-v1.d",
  ".pi/agent/auth.json",
  ".pi/agent/mcp-auth.json",
]

/** c3 makes these in its state folder on first use. A running sandbox denies only what was there at its start. */
const MADE_LATER = ["backups", "trash", "undo", "uploads", "web"]

/** What ssh reads when its keys are in an agent. */
const PUBLIC_IN_SSH = /^(config(\.d)?|conf\.d|known_hosts.*|allowed_signers|agent|.*\.pub)$/

const isInAny = (folders: ReadonlyArray<string>, path: string): boolean =>
  folders.some((folder) => isInside(folder, path))

/** The part of a path that does not exist yet keeps the case that it was typed in. */
const mayBeInAny = (folders: ReadonlyArray<string>, path: string): boolean =>
  folders.some((folder) => isInside(foldCase(folder), foldCase(path)))

const entriesOf = async (folder: string): Promise<ReadonlyArray<string>> =>
  (await readdir(folder).catch(() => [])).map((name) => join(folder, name))

const filesAndFolders = async (paths: ReadonlyArray<string>): Promise<ReadonlyArray<string>> => {
  const real = [...new Set(paths.map(realPath))]
  const stats = await Promise.all(real.map((path) => stat(path).catch(() => undefined)))
  const found = real.filter((_, index) => stats[index]?.isFile() || stats[index]?.isDirectory())
  return found.filter((path) => !found.some((other) => other !== path && isInside(other, path)))
}

/** `readable` are the key paths that the person has opened to agents. */
export const privatePaths = (folders: Folders, directory: string, readable: ReadonlyArray<string>) => {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME } = process.env
  const [cwd, ssh] = [realPath(directory), realPath("~/.ssh")]
  const own = [folders.config, folders.state, folders.run].map(realPath)
  const keys = [
    ...KEYS.map((name) => join(homedir(), name)),
    join(CLAUDE_CONFIG_DIR || "~/.claude", ".credentials.json"),
    join(CODEX_HOME || "~/.codex", "auth.json"),
  ].map(realPath)
  const working = [downloadFolder(folders), worktreeFolder(folders)].map(realPath)
  // An agent's directory may lie in c3's folder, as long as it holds none of c3's own.
  const isNested = isInAny(own, cwd) && !own.some((folder) => isInside(cwd, folder))
  const open = isNested ? [...working, cwd] : working
  const openKeys = readable.map(realPath)

  const isPublicInSsh = (path: string): boolean =>
    path !== ssh &&
    isInside(ssh, path) &&
    (dirname(path) === ssh ? PUBLIC_IN_SSH.test(basename(path)) : isPublicInSsh(dirname(path)))

  /** A host's denial of a folder covers all of it, so one that holds something open is denied entry by entry. */
  const around = async (path: string, spared: ReadonlyArray<string>): Promise<ReadonlyArray<string>> => {
    if (isInAny(spared, path) || isPublicInSsh(path)) return []
    if (path !== ssh && !spared.some((it) => isInside(path, it))) return [path]
    return (await Promise.all((await entriesOf(path)).map((entry) => around(entry, spared)))).flat()
  }
  const existing = async (
    roots: ReadonlyArray<string>,
    spared: ReadonlyArray<string>,
  ): Promise<ReadonlyArray<string>> =>
    filesAndFolders((await Promise.all(roots.map((root) => around(root, spared)))).flat())

  return {
    isC3s: (path: string) => mayBeInAny(own, path) && !isInAny(open, path),
    isKey: (path: string) => mayBeInAny(keys, path) && !isInAny(openKeys, path) && !isPublicInSsh(path),
    /** Worktrees and downloads lie in the state folder, and are no secret. */
    isWorkingFile: (path: string) => isInAny(working, path),
    /** Whether something private lies below this folder. */
    liesBelow: (folder: string) =>
      [...own, ...keys].some((path) => isInside(folder, path) && !isInAny(openKeys, path)),
    list: Effect.promise(async (): Promise<Denied> => {
      await Promise.allSettled(MADE_LATER.map((name) => mkdir(join(folders.state, name), 0o700)))
      return { c3: await existing(own, open), keys: await existing(keys, openKeys) }
    }),
  }
}

/** Each test takes a path whose links have been followed. */
export type PrivatePaths = ReturnType<typeof privatePaths>
