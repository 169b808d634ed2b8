// The command line of the crash campaigns.
import { parseArgs } from "node:util"
import { runCampaign } from "./Campaign.ts"
import { groupBy } from "./check/History.ts"
import { countsAs, workCountsAs } from "./Counts.ts"
import { type Plant, PLANTS } from "./Plants.ts"
import { tryPlant } from "./Proof.ts"
import { drawSchedule } from "./Schedule.ts"
import { runWorkCampaign } from "./work/Campaign.ts"
import { drawSteps } from "./work/Schedule.ts"

const USAGE = `Usage: npm run chaos -- [--seed N] [--kills N] [--one-machine | --work] [--plant BUG]
       npm run chaos -- --prove [--plant BUG]
The bugs: ${Object.keys(PLANTS).join(", ")}`

const readOptions = () => {
  try {
    const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const
    const { values } = parseArgs({
      options: { seed: text, kills: text, plant: text, "one-machine": flag, work: flag, prove: flag },
    })
    const { seed = String(Date.now() % 1_000_000), kills = "50", plant } = values
    if (!/^\d+$/.test(seed) || !/^\d+$/.test(kills)) throw new Error("--seed and --kills take whole numbers.")
    if (plant !== undefined && !Object.hasOwn(PLANTS, plant)) throw new Error(`No bug is named ${plant}.`)
    return { ...values, seed: Number(seed), kills: Number(kills), plant: plant as Plant | undefined }
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`)
    return process.exit(2)
  }
}

const { seed, kills, plant, work, prove, "one-machine": isAlone } = readOptions()

let closeRun = async (): Promise<void> => {}
const onClose = (close: () => Promise<void>): void => void (closeRun = close)
for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => void closeRun().finally(() => process.exit(130)))

const provePlants = async (): Promise<void> => {
  for (const name of plant ? [plant] : (Object.keys(PLANTS) as Array<Plant>)) {
    const { rule } = PLANTS[name]
    const violations = await tryPlant(name, onClose)
    const breach = violations.find((it) => it.rule === rule)
    if (breach) console.log(`${rule} caught ${name}: ${breach.detail}`)
    else console.log(`FAILED: ${rule} missed ${name}. The breaches: ${JSON.stringify(violations)}`)
    if (!breach) process.exitCode = 1
  }
}

const runOnce = async () => {
  if (work) {
    const outcome = await runWorkCampaign(drawSteps(seed), { kills, plant, onClose })
    return { ...outcome, lines: outcome.entries.flatMap(workCountsAs) }
  }
  const withMember = !isAlone
  const outcome = await runCampaign(seed, drawSchedule(seed, kills, withMember), {
    withMember,
    plant,
    onClose,
  })
  return { ...outcome, lines: outcome.entries.flatMap(countsAs) }
}

const runSeed = async (): Promise<void> => {
  console.log(`Seed ${seed}, ${kills} kills${plant ? `, with ${plant} planted` : ""}`)
  const { lines, violations, evidence } = await runOnce()
  const counts = groupBy(lines, (name) => name)
  for (const name of [...counts.keys()].sort())
    console.log(`${String(counts.get(name)?.length).padStart(7)}  ${name}`)
  for (const { rule, detail } of violations) console.log(`FAILED ${rule}: ${detail}`)
  const flags = [work ? "--work" : isAlone && "--one-machine", plant && `--plant ${plant}`].filter(Boolean)
  console.log(
    evidence
      ? `The journal, the log and the database are in ${evidence}\n` +
          ["Rerun: npm run chaos --", `--seed ${seed} --kills ${kills}`, ...flags].join(" ")
      : "Every rule held.",
  )
  process.exitCode = evidence ? 1 : 0
}

await (prove ? provePlants() : runSeed())
