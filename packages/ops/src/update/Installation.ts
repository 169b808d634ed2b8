import { runProgram } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { spawn } from "node:child_process"
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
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

const onDisk = <A>(action: () => A): Effect.Effect<A, Refusal> =>
  Effect.try({ try: action, catch: (error) => refuse(`The update failed: ${(error as Error).message}`) })

const readManifest = (folder: string) =>
  onDisk(() => Schema.decodeSync(Manifest)(readFileSync(join(folder, "package.json"), "utf8")))

/** Starts the build's daemon on an empty home of its own. */
const checkStarts = Effect.fnUntraced(function* (folder: string) {
  const home = yield* Effect.acquireRelease(
    onDisk(() => mkdtempSync(join(tmpdir(), "c3-"))),
    (path) => Effect.sync(() => rmSync(path, { recursive: true, force: true, maxRetries: 3 })),
  )
  const child = yield* Effect.acquireRelease(
    Effect.sync(() =>
      spawn(process.execPath, [join(folder, "bin", "c3.cjs"), "daemon"], {
        env: { HOME: home, C3_HOME: home },
      }),
    ),
    (started) => Effect.sync(() => started.kill("SIGKILL")),
  )
  let output = ""
  const failed = (): Refusal =>
    refuse(`The new build does not start, so nothing was installed. ${output.slice(-600).trim()}`)
  yield* Effect.async<void, Refusal>((resume) => {
    child.stderr.on("data", (chunk: Buffer) => (output += chunk.toString()))
    child.stdout.on("data", (chunk: Buffer) => chunk.includes("c3 is running") && resume(Effect.void))
    child.on("close", () => resume(failed()))
  }).pipe(Effect.timeoutFail({ duration: "60 seconds", onTimeout: failed }))
}, Effect.scoped)

/**
 * Unpacks and tries the new build inside the installed one, where it finds the same `node_modules`. Gives the
 * steps that swap the two. The scope's end removes whichever is not in place.
 */
export const stage = Effect.fnUntraced(function* (root: string, version: string, tarball: Uint8Array) {
  const work = yield* Effect.acquireRelease(
    onDisk(() => mkdtempSync(join(root, ".update-"))),
    (path) => Effect.sync(() => rmSync(path, { recursive: true, force: true })),
  )
  const [next, previous] = [join(work, "package"), join(work, "previous")]
  yield* onDisk(() => {
    writeFileSync(join(work, "release.tgz"), tarball)
    mkdirSync(previous)
  })
  // The tarball's one bundled package must not take the place of all that is installed.
  yield* runProgram(["tar", "-xzf", "release.tgz", "--no-same-owner", "--exclude=package/node_modules"], {
    cwd: work,
  })
  const [{ version: _, ...needs }, { version: found, ...newNeeds }] = [
    yield* readManifest(root),
    yield* readManifest(next),
  ]
  if (found !== version)
    return yield* refuse(`The release says ${version} but holds ${found}, so nothing was installed.`)
  if (JSON.stringify(needs) !== JSON.stringify(newNeeds)) {
    const options = { cwd: next, timeout: 900_000, shell: process.platform === "win32" }
    yield* runProgram(
      [
        "npm",
        "install",
        "--prefix=.",
        "--omit=dev",
        "--ignore-scripts",
        "--workspaces=false",
        "--no-package-lock",
      ],
      options,
    )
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
