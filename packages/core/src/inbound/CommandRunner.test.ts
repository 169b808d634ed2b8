import { makeAttached, pass, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { say as content } from "../ports/Content.ts"
import { Commands, type Invocation } from "../runtime/Commands.ts"
import { Preparation } from "./Preparation.ts"

it.scoped("runs /stop and /status while an earlier command hangs, and other commands in order", () =>
  Effect.gen(function* () {
    const { get, say, command, agent, posts, restart } = yield* makeAttached
    yield* get(Commands).register({ name: "hang", summary: "Hang", run: () => Effect.never })
    yield* say("/hang")
    yield* say("/mirror on")
    expect(yield* command("/status")).toContain("api: idle")
    yield* say("/stop")
    expect(agent.controls).toEqual(["interrupt"])
    expect(posts("Mirror is on")).toEqual([])
    expect(posts("restarted while running")).toEqual([])
    yield* restart
    expect(posts("restarted while running /hang")).toHaveLength(1)
    expect(posts("Mirror is on")).toHaveLength(1)
  }),
)

it.scoped("says Stopped for a desk turn only once it has ended, with what still runs", () =>
  Effect.gen(function* () {
    const { say, agent, channel } = yield* makeAttached
    const stopDeskTurn = Effect.zipRight(
      agent.report({ _tag: "TurnStarted", origin: "keyboard" }),
      say("/stop"),
    )
    yield* stopDeskTurn
    yield* agent.finishTurn("private", { outcome: "interrupted", note: "A command still runs." })
    yield* stopDeskTurn
    yield* pass("10 seconds")
    expect(channel.posts.slice(1).map(({ text }) => text)).toEqual([
      "⏹ Stopped.\n\nA command still runs.",
      expect.stringContaining("is still in its turn"),
    ])
  }),
)

it.scoped(
  "gives a caption's command the prepared files of its whole album, and leaves other captions as text",
  () =>
    Effect.gen(function* () {
      const { get, accept, arrival, agent } = yield* makeAttached
      const runs: Array<Invocation> = []
      const downloaded = yield* Effect.makeLatch()
      yield* get(Commands).register({
        name: "task",
        summary: "Start a task",
        takesFiles: true,
        run: (invocation) => Effect.sync(() => (runs.push(invocation), content("Started."))),
      })
      yield* get(Preparation).register({
        name: "download",
        placeholder: "[downloading]",
        wants: ({ attachments }) => attachments.some(({ path }) => !path),
        prepare: (_, message) =>
          Effect.as(downloaded.await, {
            message: {
              ...message,
              attachments: message.attachments.map((it) => ({ ...it, path: `/${it.fileId}` })),
            },
          }),
      })
      const photo = (fileId: string, caption: string, more = {}) =>
        Effect.flatMap(
          arrival(caption, { attachments: [{ kind: "photo", fileId }], expectMoreMs: 1000, ...more }),
          (it) => accept({ ...it, typed: false }),
        )
      yield* photo("a", "", { album: "1" })
      yield* photo("b", "/task fix this", { album: "1" })
      yield* photo("c", "and this", { album: "1" })
      yield* pass("2 seconds")
      expect(runs).toEqual([])
      yield* Effect.zipRight(downloaded.open, settle)
      expect(runs.map(({ args, message }) => [args, message.attachments.map(({ path }) => path)])).toEqual([
        ["fix this\n\nand this", ["/a", "/b", "/c"]],
      ])

      yield* photo("d", "/stop")
      yield* photo("e", "/task theirs", { forwardedFrom: "A stranger" })
      yield* pass("2 seconds")
      expect(runs).toHaveLength(1)
      expect(agent.texts()).toEqual([["/stop", "/task theirs"]])
    }),
)
