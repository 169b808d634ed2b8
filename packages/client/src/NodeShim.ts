// Writes the script that hosts and the service run in place of a Node that an upgrade may remove.
import { linksToNode, nixPackageOf, nodeShim, VERSION_FOLDER } from "@c3/adapter/lastingPaths"
import { Paths } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { runProgram } from "@c3/util/Processes"
import { shellWord } from "@c3/util/Programs"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { dirname, join } from "node:path"

/** Other versions in the same manager, the latest installed first. c3 may have been installed again inside one. */
const otherVersions = (node: string, launcher: string): ReadonlyArray<string> => {
  const found = VERSION_FOLDER.exec(node)
  if (!found) return []
  const parent = node.slice(0, found.index)
  const version = parent + found[0]
  const inVersion = (path: string): string =>
    path.startsWith(`${version}/`) ? `"$version"${shellWord(path.slice(version.length))}` : shellWord(path)
  const [sameMajor = ""] = /^\D*\d+\./.exec(found[0]) ?? []
  // The SQLite addon is built for one major version.
  return [...new Set([sameMajor, ""])].map(
    (start) =>
      `for version in $(ls -dt ${shellWord(parent + start)}* 2>/dev/null); do try ${inVersion(node)} ${inVersion(launcher)} "$@"; done`,
  )
}

const shimScript = (node: string, launcher: string, env: NodeJS.ProcessEnv): string =>
  `#!/bin/sh
# Written by c3. It runs the Node that c3 last ran under, or the nearest one once that is gone.
launcher=${shellWord(launcher)}
try() {
  [ -x "$1" ] && [ -e "$2" ] || return 0
  c3_node=$1 c3_launcher=$2
  shift 2
  for word do
    shift
    [ "$word" = "$launcher" ] && word=$c3_launcher
    set -- "$@" "$word"
  done
  exec "$c3_node" "$@"
}
IFS='
'
${[
  `try ${shellWord(node)} "$launcher" "$@"`,
  ...otherVersions(node, launcher),
  ...linksToNode(node, env).map((link) => `try ${shellWord(link)} "$launcher" "$@"`),
].join("\n")}
exec node "$@"
`

/** Makes sure that `Paths.node` and `Paths.launcher` will last. Call it whenever they are stored. */
export const keepLastingPaths: Effect.Effect<void, Refusal, Paths> = Effect.gen(function* () {
  const paths = yield* Paths
  const shim = nodeShim(paths)
  if (paths.node !== shim) return
  const script = shimScript(process.execPath, paths.launcher, process.env)
  if ((yield* readText(shim)) === script) return
  yield* writeText(shim, script, 0o700)
  // What `nix run` fetched is in no profile, so only a root keeps it from the garbage collector.
  for (const [name, path] of Object.entries({ node: process.execPath, c3: paths.launcher })) {
    const held = nixPackageOf(path)
    const root = join(dirname(shim), `${name}.nix-root`)
    if (held)
      yield* Effect.ignore(runProgram(["nix-store", "--realise", held, "--add-root", root, "--indirect"]))
  }
})
