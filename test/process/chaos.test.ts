import { rmSync } from "node:fs"
import { describe, test } from "vitest"
import { runCampaign } from "../chaos/Campaign.ts"

const kill = (victim, route, moment) => ({ kind: "kill", victim, route, moment, afterMs: 0 })
const telegram = (fault) => ({ kind: "telegram", fault, times: 1 })
const AT_CONFIRM = kill("broker", "orchard", "confirm")
const IN_A_PUSH = kill("host", "barn", "offered")

describe.runIf(process.platform === "linux").concurrent("the crash campaign", { timeout: 180_000 }, () => {
  test("every rule holds through one fault of each kind", async ({ expect, onTestFinished }) => {
    const steps = [
      telegram("lost send"),
      IN_A_PUSH,
      telegram("lower ids"),
      AT_CONFIRM,
      ...["409", "5xx", "429"].map(telegram),
      { kind: "steal", route: "orchard", crashAt: undefined },
      kill("broker", "mill", "card"),
      { kind: "disk", crash: false },
      kill("adapter", "forge", "tapped"),
    ]
    const { entries, violations, evidence } = await runCampaign(1, steps, { onClose: onTestFinished })
    expect(violations, `The journal is in ${evidence}`).toEqual([])
    expect(entries.filter(({ kind }) => kind === "killed").map(({ moment }) => moment)).toEqual([
      "offered",
      "confirm",
      "card",
      "tapped",
    ])
  })

  test("every rule holds with a member, through cut links, moves and kills of either end", async ({
    expect,
    onTestFinished,
  }) => {
    const steps = [
      kill("link", "barn", "got"),
      kill("member", "forge", "tapped"),
      { kind: "move", route: "orchard" },
      telegram("lost send"),
      kill("broker", "forge", "card"),
      { kind: "move", route: "barn" },
      kill("link", "forge", "send"),
    ]
    const { entries, violations, evidence } = await runCampaign(1, steps, {
      withMember: true,
      onClose: onTestFinished,
    })
    expect(violations, `The journal is in ${evidence}`).toEqual([])
    const kills = entries.filter(({ kind, moment }) => kind === "killed" && moment !== "idle")
    expect(kills.map(({ victim }) => victim)).toEqual(["link", "member", "broker", "link"])
  })

  test.for([
    ["offset-before-commit", AT_CONFIRM],
    ["retire-before-receipt", IN_A_PUSH],
  ])("catches %s in a patched copy of the bundle", async ([plant, step], { expect, onTestFinished }) => {
    const { violations, evidence } = await runCampaign(1, [step], { plant, onClose: onTestFinished })
    if (evidence) rmSync(evidence, { recursive: true })
    expect(violations).toContainEqual({
      rule: "nothingLost",
      detail: expect.stringMatching(/^note-1 .* is lost/),
    })
  })
})
