// Unpacks a release beside the installed build, tries it, and swaps the two.
import { temporaryFolder, tryFiles } from "@c3/util/Files"
import { execute, runProgram } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"

/** The command that updates this copy, when it is not c3's to replace. */
export const updatedElsewhere = (root: string): string | undefined => {
  if (root.startsWith("/nix/store/"))
    return "Nix manages this c3. Run `nix profile upgrade c3`, or `nix flake update c3` and switch; then: c3 restart"
  return existsSync(join(root, "packages"))
    ? `This c3 is a checkout. In ${root}, run: git pull && npm ci && node bin/c3.cjs restart`
    : undefined
}

const Manifest = Schema.parseJson(
  Schema.Struct({
    version: Schema.String,
    dependencies: Schema.optional(Schema.Unknown),
    optionalDependencies: Schema.optional(Schema.Unknown),
  }),
)

const onDisk = <A>(action: () => A): Effect.Effect<A, Refusal> => tryFiles("update c3", action)

const readManifest = (folder: string) =>
  onDisk(() => Schema.decodeSync(Manifest)(readFileSync(join(folder, "package.json"), "utf8")))

/** Starts the build's daemon on an empty home of its own. */
const checkStarts = Effect.fnUntraced(function* (folder: string) {
  const home = yield* temporaryFolder("c3-")
  yield* execute([process.execPath, join(folder, "bin", "c3.cjs"), "daemon"], {
    env: { HOME: home, C3_HOME: home },
    until: "c3 is running",
    timeout: 60_000,
    killSignal: "SIGKILL",
  }).pipe(
    Effect.mapError(({ stderr }) =>
      refuse(`The new build does not start, so nothing was installed. ${stderr.slice(-600).trim()}`),
    ),
  )
}, Effect.scoped)

/**
 * Unpacks and tries the new build inside the installed one, where it finds the same `node_modules`. Returns the
 * steps that swap the two. The scope's end removes whichever is not in place.
 */
export const prepareBuild = Effect.fnUntraced(function* (root: string, version: string, tarball: Uint8Array) {
  const work = yield* temporaryFolder(".update-", root)
  const [next, previous] = [join(work, "package"), join(work, "previous")]
  yield* onDisk(() => {
    writeFileSync(join(work, "release.tgz"), tarball)
    mkdirSync(previous)
  })
  // The tarball's one bundled package must not take the place of all that is installed.
  yield* runProgram(["tar", "-xzf", "release.tgz", "--no-same-owner", "--exclude=package/node_modules"], {
    cwd: work,
  })
  const { version: _, ...needs } = yield* readManifest(root)
  const { version: found, ...newNeeds } = yield* readManifest(next)
  if (found !== version)
    return yield* refuse(`The release says ${version} but holds ${found}, so nothing was installed.`)
  if (JSON.stringify(needs) !== JSON.stringify(newNeeds)) {
    const options = { cwd: next, timeout: 900_000 }
    const flags = ["--omit=dev", "--ignore-scripts", "--workspaces=false", "--no-package-lock"]
    yield* runProgram(["npm", "install", "--prefix=.", ...flags], options)
    yield* runProgram(["npm", "rebuild", "--prefix=.", "better-sqlite3", "--ignore-scripts=false"], options)
  }
  yield* checkStarts(next)

  const names = readdirSync(next)
  const move = (name: string, from: string, to: string): void => {
    if (existsSync(join(from, name))) renameSync(join(from, name), join(to, name))
  }
  const swapped: Array<string> = []
  const revert = onDisk(() => {
    for (const name of swapped.splice(0)) {
      move(name, root, next)
      move(name, previous, root)
    }
  })
  const apply = onDisk(() => {
    for (const name of names) {
      move(name, root, previous)
      swapped.push(name)
      move(name, next, root)
    }
  }).pipe(Effect.tapError(() => revert))
  return { apply, revert }
})
