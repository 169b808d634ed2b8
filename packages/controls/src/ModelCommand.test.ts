import { Agents } from "@c3/agents/Agents"
import { labelsOf, makeControlsBroker } from "@c3/testkit/rigs/ControlsBroker"
import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

it.scoped("picks a terminal's model and effort in place", () =>
  Effect.gen(function* () {
    const { terminal, ask, tap } = yield* makeControlsBroker()
    const one = yield* terminal()
    yield* one.tell({ model: { id: "haiku", label: "Haiku" } })
    const list = yield* ask("/model")
    expect(labelsOf(list)).toEqual(["Opus 4.5", "Sonnet 4.5", "✓ Haiku", "Codex Max", "‹ Panel"])
    yield* tap(list, "Sonnet")
    yield* tap(list, "high")
    expect(list.text).toContain("Term uses Sonnet 4.5, with high effort.")
    expect(labelsOf(list).filter((it) => it.startsWith("✓"))).toEqual(["✓ Sonnet 4.5", "✓ high"])
  }),
)

it.scoped("reads names as people type them, and changes nothing on a doubt", () =>
  Effect.gen(function* () {
    const { terminal, command } = yield* makeControlsBroker()
    const one = yield* terminal()
    for (const [args, id, effort] of [
      ["Opus", "opus", undefined],
      ["sonnet 4.5, HIGH.", "sonnet", "high"],
      ["low", "sonnet", "low"],
      ["opus with extra high effort", "opus", "xhigh"],
      ["opus Ultra", "opus", "ultra"],
      ["—effort low", "opus", "low"],
      ["codex max", "gpt-5.1-codex-max", "low"],
      ["claude-opus-4-1", "claude-opus-4-1", "low"],
      ["“Haiku”", "haiku", "low"],
    ]) {
      yield* command(`/model ${args}`)
      expect([args, one.facts().model.id, one.facts().effort]).toEqual([args, id, effort])
    }
    for (const [args, answer] of [
      ["4.5", "Several models match"],
      ["banana", 'no model "banana". Choose from: opus, sonnet'],
      ["sonnet xhigh", "Choose from: low, high."],
      ["high", "Haiku has no levels of effort"],
      ["x".repeat(400), "too long"],
    ])
      expect(yield* command(`/set_model ${args}`)).toContain(answer)
    expect(one.facts().model.id).toBe("haiku")
  }),
)

it.scoped("pages a long list whose ids fit no button", () =>
  Effect.gen(function* () {
    const { terminal, ask, tap } = yield* makeControlsBroker()
    const one = yield* terminal()
    const models = Array.from({ length: 25 }, (_, at) => ({
      id: `${"maker/".repeat(20)}${at}`,
      label: `Model ${at}`,
    }))
    one.abilities.models = Effect.succeed(models)
    const list = yield* ask("/model")
    yield* tap(list, "More")
    yield* tap(list, "More")
    yield* tap(list, "Model 24")
    expect([one.facts().model.id, list.text.includes("page 3 of 3")]).toEqual([models[24].id, true])
    expect(Math.max(...list.content.buttons.flat().map(({ data }) => Buffer.byteLength(data)))).toBeLessThan(
      65,
    )
  }),
)

it.scoped("an agent keeps its model and effort through a restart, and can be named from anywhere", () =>
  Effect.gen(function* () {
    const { command, ask, tap, project, script, say, restart, get } = yield* makeControlsBroker()
    yield* command(`/create pear ${project}`)
    expect([yield* command("/model small"), script.starts]).toEqual([
      "pear uses small from its next turn.",
      0,
    ])
    const list = yield* ask("/model")
    yield* tap(list, "large")
    yield* tap(list, "high")
    expect([list.text.split("\n")[0], script.starts]).toEqual(["pear uses large, with high effort.", 1])
    yield* restart
    yield* say("hello")
    expect(script.last.launch).toMatchObject({ model: "large", effort: "high" })
    yield* tap(list, "small")
    expect(get(Agents).find("pear")).toMatchObject({ model: "small", effort: null })
    expect(yield* command("/model Pear default", PLACES.dm)).toBe(
      "pear uses its default model from its next turn.",
    )
    expect(yield* command("/model pear large low", PLACES.dm)).toContain("large, with low effort")
  }),
)
