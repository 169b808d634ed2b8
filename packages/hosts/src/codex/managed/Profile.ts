// The permission profile of a managed Codex: the person's own, with no writing, and with private paths denied.
import { Predicate, Record } from "effect"
import { type Table, table } from "../../shared/FolderSettings.ts"

export const PROFILE = "c3-managed"

/**
 * A conversation remembers its profile's name, and a terminal cannot resume it unless that name is in the person's
 * settings. So c3's profile takes the name of theirs, if they have one.
 */
export const profileName = ({ default_permissions: name }: Table): string =>
  Predicate.isString(name) && !name.startsWith(":") ? name : PROFILE

/** While a profile denies any path, Codex keeps even an escalated command in a sandbox with no network. */
export const SANDBOX_NOTE =
  'In this session "require_escalated" lets a command write anywhere, but gives it no network and no SSH agent. ' +
  'For those use "with_additional_permissions" with network.enabled, and name in file_system.write each folder ' +
  "that the command writes to, such as the project, its .git folder, the temp folder and caches. " +
  "Do the same if an escalated command still meets a read-only file system, as one does that a rule of the user's allows. " +
  "Key files stay unreadable. If a command needs one, tell the user: they can load an SSH key with ssh-add, " +
  "or list the path in agents.readable_keys in c3's config."

/** The person's active profile and those that it extends, the base first. A built-in one has no table. */
const lineOf = (own: Table): { readonly profiles: ReadonlyArray<Table>; readonly readsAll: boolean } => {
  const profiles: Array<Table> = []
  let name = own.default_permissions ?? ":read-only"
  while (Predicate.isString(name) && !name.startsWith(":")) {
    const profile = table(table(own.permissions)[name])
    if (profiles.includes(profile)) break
    profiles.unshift(profile)
    name = profile.extends as string
  }
  return { profiles, readsAll: Predicate.isString(name) && name.startsWith(":") }
}

/** Codex reads out null for what is not set, and does not take it back. */
const merged = (tables: ReadonlyArray<unknown>): Table => {
  const all: Record<string, unknown> = {}
  for (const [key, value] of tables.flatMap((it) => Object.entries(table(it))))
    if (value !== null) all[key] = Predicate.isRecord(value) ? merged([all[key], value]) : value
  return all
}

const readOnly = (access: unknown): unknown =>
  Predicate.isRecord(access) ? Record.map(table(access), readOnly) : access === "write" ? "read" : access

/** `own` is the person's whole config. Extending their profile would bring its right to write along. */
export const profileFor = (own: Table, denied: ReadonlyArray<string>): Table => {
  const { profiles, readsAll } = lineOf(own)
  const { filesystem, workspace_roots: roots, network } = merged(profiles)
  return {
    ...(readsAll && { extends: ":read-only" }),
    workspace_roots: roots,
    network: network && { ...table(network), enabled: false },
    filesystem: {
      ...table(readOnly(filesystem)),
      ...Object.fromEntries(denied.map((path) => [path, "deny"])),
    },
  }
}
