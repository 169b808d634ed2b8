import { Endpoints } from "@c3/core/runtime/Endpoints"
import { findProgram } from "@c3/util/Programs"
import { Effect } from "effect"
import { mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { onTestFinished, vi } from "vitest"
import { ghIn } from "../fakes/Gh.ts"
import type { Post } from "./FakeChannel.ts"
import { folderAt } from "./Repository.ts"
import { makeTaskBroker } from "./TaskBroker.ts"

/** A task broker whose topic `api` has a terminal in the repository, or in the folder `below` it. */
export const makeReviewBroker = Effect.fnUntraced(function* ({ git = true, below = "" } = {}) {
  const broker = yield* makeTaskBroker({}, { git })
  const { repo, root, channel, until } = broker
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const role of ["AUTHOR", "COMMITTER"]) {
    vi.stubEnv(`GIT_${role}_NAME`, "Operator")
    vi.stubEnv(`GIT_${role}_EMAIL`, "operator@example.com")
  }
  // No test may reach a real forge, or the machine's own gh.
  vi.stubEnv("GIT_ALLOW_PROTOCOL", "file")
  const gh = ghIn(join(root, "bin"))
  vi.stubEnv("PATH", `${gh.folder}:${process.env.PATH}`)
  mkdirSync(join(repo.path, below), { recursive: true })
  const terminal = yield* broker.session("desk", { cwd: join(repo.path, below) })
  yield* terminal.attach("api")

  return {
    ...broker,
    terminal,
    gh,
    /** Sends a command, and returns the message that answers it, which later edits change. */
    send: Effect.fnUntraced(function* (text: string) {
      const { id } = yield* broker.say(text)
      return yield* until(() => channel.posts.find(({ replyTo }) => replyTo === id))
    }),
    /** Taps, and waits until that very message matches. */
    turnTo: (post: Post, label: string, pattern: string | RegExp) =>
      Effect.zipRight(
        broker.tap(post, label),
        until(() => post.text.match(pattern) && post.text),
      ),
    /** Taps, and returns the new message that follows. */
    follow: Effect.fnUntraced(function* (post: Pick<Post, "id" | "content">, label: string) {
      const next = channel.posts.length
      yield* broker.tap(post, label)
      return yield* until(() => channel.posts[next])
    }),
    /** Calls an operation as the page does. */
    web: (name: string, input: object) =>
      Effect.suspend(() =>
        broker.get(Endpoints).call(`web/review/${name}`, JSON.parse(JSON.stringify(input))),
      ),
    /** Adds a remote with this address, which really is a bare repository beside the project. */
    addRemote: (address: string, name = "origin") => {
      const path = join(root, `${name}.git`)
      repo.git("init", "-q", "--bare", "-b", "main", path)
      repo.git("config", `url.${path}.insteadOf`, address)
      repo.git("remote", "add", name, address)
      repo.git("push", "-q", name, "main")
      return folderAt(path)
    },
    /** Leaves only git on PATH. */
    removeGh: () => {
      mkdirSync(join(root, "only-git"))
      symlinkSync(findProgram("git", process.env) ?? "", join(root, "only-git", "git"))
      vi.stubEnv("PATH", join(root, "only-git"))
    },
  }
})
