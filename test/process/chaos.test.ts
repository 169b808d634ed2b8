import { describe, test } from "vitest"
import { runCampaign } from "../chaos/Campaign.ts"
import { PATIENCE } from "../chaos/Fleet.ts"
import { tryPlant } from "../chaos/Proof.ts"
import { runWorkCampaign } from "../chaos/work/Campaign.ts"

const kill = (victim, route, moment) => ({ kind: "kill", victim, route, moment, afterMs: 0 })
const telegram = (fault) => ({ kind: "telegram", fault, times: 1 })
const AT_CONFIRM = kill("broker", "orchard", "confirm")
const IN_A_PUSH = kill("host", "barn", "offered")

// A campaign must give up before its test does, or nothing says what it waited for. Its end has three waits.
const timeout = 4 * PATIENCE.timeoutMs

describe.runIf(process.platform === "linux").concurrent("the crash campaign", { timeout }, () => {
  test("every rule holds through one fault of each kind", async ({ expect, onTestFinished }) => {
    const steps = [
      telegram("lost send"),
      IN_A_PUSH,
      telegram("lower ids"),
      AT_CONFIRM,
      ...["409", "5xx", "429"].map(telegram),
      { kind: "steal", route: "orchard", crashAt: undefined },
      kill("broker", "mill", "card"),
      { kind: "disk", route: "mill", commit: 1, crash: false },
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

  test("agents, tasks and a restore lose nothing when c3 and its git die in the middle", async ({
    expect,
    onTestFinished,
  }) => {
    const both = (from, moment, tearAt) => ({ victim: "both", from, moment, tearAt })
    const steps = [
      { story: "turn", faults: [both("agent heard", "agent spoke")] },
      {
        story: "merge",
        faults: [both("agent spoke", "git update-index", 0), both("chose", "git merge --quiet", 8)],
      },
      { story: "discard", faults: [both(undefined, "git worktree add", 0), both("chose", "git bundle")] },
      { story: "restore", faults: [{ victim: "caller", from: "restoring", moment: "renamed c3.db" }] },
    ]
    const { entries, violations, evidence } = await runWorkCampaign(steps, { onClose: onTestFinished })
    expect(violations, `The journal is in ${evidence}`).toEqual([])
    expect(entries.filter(({ kind }) => kind === "struck").map(({ moment }) => moment)).toEqual([
      "agent spoke",
      "torn git update-index --add",
      "torn git merge --quiet",
      "torn git worktree add",
      "git bundle create",
      "before a restore",
      "renamed c3.db",
    ])
  })

  test.for(["offset-before-commit", "retire-before-receipt"])(
    "catches %s in a patched copy of the bundle",
    async (plant, { expect, onTestFinished }) => {
      const violations = await tryPlant(plant, onTestFinished)
      expect(violations).toContainEqual({
        rule: "nothingLost",
        detail: expect.stringMatching(/^note-1 .* is lost/),
      })
    },
  )
})
