import { makeControlsBroker, labelsOf } from "@c3/testkit/rigs/ControlsBroker"
import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { eventually } from "@c3/testkit/Waiting"
import { refuse } from "@c3/util/Refusal"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, vi } from "vitest"
import { Agents } from "../Agents.ts"
import { Runners } from "../Runners.ts"

afterEach(() => void vi.unstubAllEnvs())

const setUp = Effect.gen(function* () {
  const broker = yield* makeControlsBroker()
  vi.stubEnv("HOME", broker.project)
  const folder = (name) => (
    mkdirSync(join(broker.project, name), { recursive: true }),
    join(broker.project, name)
  )
  /** Reading a folder takes real time. */
  const shown = (text) => Effect.promise(() => eventually(() => broker.posts(text)[0]))
  return { ...broker, folder, shown }
})

it.scoped("from nothing, a few taps in one message make an agent with a topic", () =>
  Effect.gen(function* () {
    const { say, tap, folder, shown, project, get, posts } = yield* setUp
    for (const name of [
      ".hidden",
      "node_modules",
      "docs",
      "code/zebra/.git",
      ...Array.from({ length: 13 }, (_, at) => `code/app${at}`),
    ])
      folder(name)
    writeFileSync(join(project, "notes.txt"), "")
    yield* say("/create", { place: PLACES.general })
    const list = yield* shown("Where should")
    const press = (label, text) => Effect.zipRight(tap(list, label), shown(text))
    expect(labelsOf(list)).toEqual(["✅ Work in project", "📁 code", "📁 docs", "⬆️ Up"])
    yield* press("code", "page 1 of 2")
    yield* press("More", "page 2 of 2")
    expect(labelsOf(list).slice(1)).toEqual(["📁 app12", "📦 zebra", "⬆️ Up", "‹ Back"])
    yield* press("app12", "~/code/app12")
    yield* press("Up", "page 1 of 2")
    yield* press("More", "page 2 of 2")
    yield* press("zebra", "~/code/zebra")
    const old = { ...list }
    yield* press("Work in zebra", "It answers in the topic zebra.")
    yield* tap(old, "Work in zebra")
    expect([
      get(Agents)
        .all()
        .map(({ cwd }) => cwd),
      posts("its agent has been made").length,
    ]).toEqual([[join(project, "code/zebra")], 1])
  }),
)

it.scoped("offers open terminals' folders and then the host's own, without c3's or any that are gone", () =>
  Effect.gen(function* () {
    const { ask, tap, folder, get, terminal, project, root } = yield* setUp
    const used = [folder("old"), join(project, "gone"), join(root, "state"), folder("open"), folder("new")]
    get(Runners).find("test").recentFolders = () =>
      Effect.succeed(used.map((path, usedAt) => ({ path, usedAt })))
    yield* terminal("one", null, { cwd: folder("open") })
    const list = yield* ask("/create")
    expect(labelsOf(list)).toEqual(["📁 ~/open", "📁 ~/new", "📁 ~/old", "🔎 Browse…"])
    yield* tap(list, "new")
    expect(list.text).toMatch(/Created new[^]*It answers here/)
  }),
)

it.scoped("an agent gets a topic wherever it is made, and never displaces what answers", () =>
  Effect.gen(function* () {
    const { command, ask, project, terminal, channel } = yield* setUp
    yield* terminal()
    expect(yield* command(`/create api ${project}`)).toContain("It answers in the topic api.")
    expect(channel.posts.find(({ text }) => text.startsWith("api answers here")).thread).toBe(500)
    channel.groups = Effect.succeed([{ name: "dm", chat: PLACES.dm.chat, isDefault: true }])
    expect(yield* command(`/create fig ${project}`, PLACES.dm)).toContain("It answers in the topic fig.")
    channel.createTopic = () => refuse("Topics are off.")
    expect(yield* command(`/create pear ${project}`, PLACES.dm)).toMatch(/Topics are off[^]*It answers here/)
    expect(labelsOf(yield* ask(`/create plum ${project}`, { place: PLACES.dm }))).toEqual([
      "Have it answer here",
    ])
  }),
)
