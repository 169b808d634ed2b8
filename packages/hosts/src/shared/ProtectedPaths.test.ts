import { folderAt } from "@c3/testkit/rigs/Repository"
import { temporaryFolder } from "@c3/util/Files"
import { realPath } from "@c3/util/Folders"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { mkdirSync } from "node:fs"
import { join, relative } from "node:path"
import { protectedPathsOf } from "./ProtectedPaths.ts"

it.scoped("names git's folders, empty submodules and the hosts' settings that exist", () =>
  Effect.gen(function* () {
    const root = realPath(yield* temporaryFolder("c3-protected-"))
    folderAt(root).write({
      ".git/modules/lib/config": "",
      ".gitmodules": ["lib", "unused", "gone"].map((it) => `[submodule "${it}"]\n\tpath = ${it}\n`).join(""),
      "lib/.git": "gitdir: ../.git/modules/lib\n",
      ".codex/config.toml": "",
    })
    mkdirSync(join(root, "unused"))
    expect((yield* protectedPathsOf([root])).map((path) => relative(root, path))).toEqual([
      ".git",
      "lib/.git",
      ".git/modules/lib",
      "unused",
      ".codex",
    ])
  }),
)
