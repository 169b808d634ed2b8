// Shows that a rule catches the bug that was planted for it.
import { rmSync } from "node:fs"
import { type Options, runCampaign } from "./Campaign.ts"
import type { Violation } from "./check/Check.ts"
import { type Plant, PLANTS } from "./Plants.ts"
import { runWorkCampaign } from "./work/Campaign.ts"

/** Runs the bug's own step on a patched bundle, and returns the breaches of every rule. */
export const tryPlant = async (
  plant: Plant,
  onClose: Options["onClose"],
): Promise<ReadonlyArray<Violation>> => {
  const [patch, options] = [PLANTS[plant], { plant, onClose }]
  const { violations, evidence } = await ("step" in patch
    ? runCampaign(1, [patch.step], options)
    : runWorkCampaign([patch.workStep], options))
  if (evidence) rmSync(evidence, { recursive: true })
  return violations
}
