// Paths to Node and to c3 that still work after an upgrade has removed the folder of one version.
import { existsSync, realpathSync } from "node:fs"
import { delimiter, dirname, isAbsolute, join } from "node:path"
import type { Folders } from "./folders.ts"

const NIX_PACKAGE = /^(.*\/nix\/store\/[^/]+)\/(.+)$/
/** As in nvm's `v22.1.0`, Homebrew's `22.1.0_1`, a tarball's `node-v22.1.0-linux-x64` and a snap's revision. */
export const VERSION_FOLDER = /(?<=\/)(?:(?:node-?)?v?\d+\.\d+\.\d+[^/]*|(?<=\/snap\/node\/)\d+)(?=\/)/

/** The Nix package that holds a path, which a garbage collection may remove. */
export const nixPackageOf = (path: string): string | undefined => NIX_PACKAGE.exec(path)?.[1]

export const isVersioned = (path: string): boolean =>
  VERSION_FOLDER.test(path) || NIX_PACKAGE.test(path) || path.includes("/.pnpm/")

/** A script that finds a Node when it is run, for version managers that keep no link to the current one. */
export const nodeShim = ({ state }: Pick<Folders, "state">): string => join(state, "bin", "node")

const leadsTo = (link: string, target: string): boolean => existsSync(link) && realpathSync(link) === target

const lastingFolders = (env: NodeJS.ProcessEnv): ReadonlyArray<string> =>
  (env.PATH ?? "")
    .split(delimiter)
    // fnm makes a folder of links for each shell.
    .filter(
      (folder) => isAbsolute(folder) && !isVersioned(`${folder}/`) && !folder.includes("fnm_multishells"),
    )

/** Links on PATH that lead to this Node. */
export const linksToNode = (node: string, env: NodeJS.ProcessEnv): ReadonlyArray<string> =>
  lastingFolders(env)
    .map((folder) => join(folder, "node"))
    .filter((link) => leadsTo(link, node))

/** The same file in a Nix profile, which follows upgrades. */
const inProfile = (path: string, env: NodeJS.ProcessEnv): string | undefined => {
  const inside = NIX_PACKAGE.exec(path)?.[2]
  if (inside === undefined) return undefined
  return lastingFolders(env)
    .map((folder) => join(dirname(folder), inside))
    .find((link) => leadsTo(link, path))
}

const homebrewLink = (node: string): string => node.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/")

export const lastingLauncher = (launcher: string, env: NodeJS.ProcessEnv): string => {
  const outsidePnpm = launcher.replace(/\/(node_modules\/)?\.pnpm\/[^/]+\/node_modules\//, "/node_modules/")
  return inProfile(launcher, env) ?? (leadsTo(outsidePnpm, launcher) ? outsidePnpm : launcher)
}

/** Undefined when `node` itself will last. `launcher` is the lasting one. */
export const lastingNode = (
  folders: Pick<Folders, "state">,
  node: string,
  launcher: string,
  env: NodeJS.ProcessEnv,
): string | undefined => {
  if (!isVersioned(node)) return undefined
  // The Nix package has a link to the Node that it was built for.
  const besideLauncher = join(dirname(launcher), "node")
  const links = node.includes("/Cellar/") ? [homebrewLink(node), ...linksToNode(node, env)] : [besideLauncher]
  return links.find((link) => !isVersioned(link) && leadsTo(link, node)) ?? nodeShim(folders)
}

/** The Nodes that a running process can start c3 with, best first. Its own may have been removed since. */
export const nodesAtHand = (folders: Pick<Folders, "state">, launcher: string): ReadonlyArray<string> => {
  const onPath = lastingFolders(process.env).map((folder) => join(folder, "node"))
  const { execPath } = process
  const all = [
    execPath,
    homebrewLink(execPath),
    join(dirname(launcher), "node"),
    nodeShim(folders),
    ...onPath,
  ]
  return [...new Set(all)].filter((path) => existsSync(path))
}
