import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { makeHookCards } from "../shared/HookCards.ts"
import { askAboutCommand } from "./ShellCards.ts"

it.effect("a card that expires leaves the turn to the desk, and a command that a rule denies gets none", () =>
  Effect.gen(function* () {
    const home = mkdtempSync(join(tmpdir(), "c3-cursor-"))
    onTestFinished(() => rmSync(home, { recursive: true }))
    writeFileSync(join(home, "cli-config.json"), JSON.stringify({ permissions: { deny: ["Shell(rm)"] } }))
    const [cards, events] = [yield* makeHookCards, yield* Queue.unbounded()]
    const own = {
      session: { info: { cwd: home }, running: { id: 1 } },
      report: (event) => events.offer(event),
    }
    const hook = (key, command, cwd = home) =>
      askAboutCommand(cards, own, { CURSOR_CONFIG_DIR: home }, key, { command, cwd })

    expect(yield* hook("a", "ls && rm x")).toBeUndefined()
    const waiting = yield* Effect.fork(hook("b", "make", "/else where"))
    expect((yield* events.take).request.input).toBe("cd '/else where' && make")
    yield* Effect.yieldNow()
    yield* cards.answer("b", undefined)
    expect(yield* waiting).toEqual({ permission: "ask" })
    expect(yield* cards.answer("b", { choice: "allow" })).toBe(false)
    expect(yield* hook("c", "make")).toBeUndefined()
    expect(yield* events.size).toBe(0)
  }).pipe(Effect.provide(Lifecycle.layer)),
)
