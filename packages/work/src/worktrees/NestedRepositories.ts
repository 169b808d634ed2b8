// Keeps git out of the repositories within a worktree. `git status` would run what their settings name, and a host
// runs that outside its sandbox. A task can write those settings, but not the index that holds this mark.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { runGit } from "../tasks/Git.ts"

const mark = Effect.fnUntraced(function* (
  path: string,
  flag: "--assume-unchanged" | "--no-assume-unchanged",
) {
  const listing = yield* runGit(path, ["ls-files", "-z", "--stage"], { encoding: "latin1" })
  // oxlint-disable-next-line no-control-regex
  const names = [...listing.matchAll(/(?:^|\0)160000 \w+ 0\t([^\0]+)/g)].map(([, name]) => `${name}\0`)
  if (names.length > 0)
    yield* runGit(path, ["update-index", flag, "-z", "--stdin"], {
      input: Buffer.from(names.join(""), "latin1"),
    })
})

/** Call it whenever the index may have got a new entry for a repository. */
export const hideNested = (path: string): Effect.Effect<void> =>
  Effect.ignore(mark(path, "--assume-unchanged"))

/** Lets c3's own git see where they have moved. It never looks at their files. */
export const withNestedShown = <A>(
  path: string,
  work: Effect.Effect<A, Refusal>,
): Effect.Effect<A, Refusal> =>
  Effect.ignore(mark(path, "--no-assume-unchanged")).pipe(
    Effect.zipRight(work),
    Effect.ensuring(hideNested(path)),
  )
