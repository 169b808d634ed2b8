// Fills a new worktree with what a commit does not hold: submodules, local files, and links that lead to the right place.
import { isInside } from "@c3/util/Containment"
import { tryFilesAsync } from "@c3/util/Files"
import { realPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { statOf } from "@c3/util/Trees"
import { Effect, Either } from "effect"
import { readlink, stat, symlink, unlink } from "node:fs/promises"
import { join } from "node:path"
import { askGit, git } from "../tasks/Git.ts"
import type { Worktree } from "../tasks/Worktree.ts"
import { copyLocal } from "./Copies.ts"
import { chooseLocalFiles, dependencyOf, includePatternsOf } from "./LocalFiles.ts"
import { hideNested } from "./NestedRepositories.ts"
import { relocatedLink } from "./Relocation.ts"
import { addSubmodules } from "./Submodules.ts"
import { copiesIn, fileTime, updateRecord } from "./WorktreeRecord.ts"

const MAX_COPIES = 2000

/** A committed link may be absolute, or lead out of the repository. Git is told to overlook the change. */
const relocateTrackedLinks = Effect.fnUntraced(function* ({ checkout, path }: Worktree) {
  const listing = (yield* askGit(path, "ls-files", "-z", "--stage")) ?? ""
  // oxlint-disable-next-line no-control-regex
  for (const [, name = ""] of listing.matchAll(/(?:^|\0)120000 \w+ 0\t([^\0]+)/g)) {
    const [from, to] = [join(checkout, name), join(path, name)]
    const target = yield* Effect.promise(async () => {
      const [given, own] = await Promise.all([to, from].map((it) => readlink(it).catch(() => undefined)))
      const wanted =
        given !== undefined && given === own ? await relocatedLink([[checkout, path]], from, to) : given
      return wanted === given ? undefined : wanted
    })
    if (target === undefined) continue
    yield* git(path, "update-index", "--assume-unchanged", "--", name)
    yield* tryFilesAsync(`link ${name}`, () => unlink(to).then(() => symlink(target, to)))
  }
})

/** Returns what it copied and what it left out, as people know them. It overwrites nothing. */
export const fillWorktree = Effect.fnUntraced(function* (worktree: Worktree) {
  const { checkout, path } = worktree
  const { added, missing } = yield* addSubmodules(checkout, path)
  yield* hideNested(path)
  yield* relocateTrackedLinks(worktree)
  const patterns = yield* includePatternsOf(checkout)
  const chosen = yield* Effect.forEach(["", ...added.map(({ name }) => `${name}/`)], (prefix) =>
    chooseLocalFiles(checkout, prefix, patterns),
  )
  const wanted = new Set(chosen.flatMap((it) => it.wanted))
  if (wanted.size > MAX_COPIES)
    return yield* refuse(
      `It would copy over ${MAX_COPIES} separate files. List their folders in .worktreeinclude instead.`,
    )
  const absent = yield* Effect.filter(wanted, (name) =>
    tryFilesAsync(`read ${name}`, async () => !(await statOf(join(path, name)))),
  )
  // Recorded first, so that a copy is never committed, whenever this is cut short.
  const earlier = copiesIn(path)
  yield* updateRecord(path, { copies: [...new Set([...earlier, ...absent])] })
  const failed: Array<string> = []
  for (const name of absent) {
    const from = realPath(join(checkout, name))
    // A password manager may serve `.env` through a pipe, and a link may lead nowhere.
    const stats = yield* Effect.promise(() => stat(from).catch(() => undefined))
    if (!(stats?.isFile() || stats?.isDirectory()) || isInside(from, path)) failed.push(name)
    else {
      const copied = yield* Effect.either(copyLocal(worktree, name, wanted))
      // Packages can be installed again. Any other file may hold the person's rules.
      if (Either.isLeft(copied) && dependencyOf(checkout, name) === undefined) return yield* copied.left
      if (Either.isLeft(copied)) failed.push(name)
    }
  }
  const copies = absent.filter((name) => !failed.includes(name))
  yield* updateRecord(path, { copies: [...new Set([...earlier, ...copies])], copiedAt: yield* fileTime })
  return {
    copied: [...new Set(copies.map((name) => dependencyOf(checkout, name) ?? name))],
    ignored: chosen.flatMap((it) => it.ignored),
    failed: [...missing, ...failed],
  }
})
