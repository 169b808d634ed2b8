import { parseArgs } from "node:util"
import { type Plant, PLANTS } from "./Build.ts"
import { runCampaign } from "./Campaign.ts"
import { groupBy } from "./check/History.ts"
import type { Entry } from "./Journal.ts"
import { drawSchedule } from "./Schedule.ts"

const USAGE = `Usage: npm run chaos -- [--seed N] [--kills N] [--one-machine] [--plant ${Object.keys(PLANTS).join("|")}]`

const readOptions = (): { seed: number; kills: number; plant: Plant | undefined; withMember: boolean } => {
  try {
    const text = { type: "string" } as const
    const { values } = parseArgs({
      options: { seed: text, kills: text, plant: text, "one-machine": { type: "boolean" } },
    })
    const { seed = String(Date.now() % 1_000_000), kills = "50", plant } = values
    if (!/^\d+$/.test(seed) || !/^\d+$/.test(kills)) throw new Error("--seed and --kills take whole numbers.")
    if (plant !== undefined && !Object.hasOwn(PLANTS, plant)) throw new Error(`No bug is named ${plant}.`)
    return {
      seed: Number(seed),
      kills: Number(kills),
      plant: plant as Plant | undefined,
      withMember: !values["one-machine"],
    }
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`)
    return process.exit(2)
  }
}

/** The lines of the summary that an entry counts towards. */
const countsAs = (entry: Entry): Array<string> => {
  if (entry.kind === "killed")
    return entry.moment === "idle" ? [] : ["kills", `kills of: ${entry.victim}`, `kills at: ${entry.moment}`]
  if (entry.kind === "fault") return [`fault: ${entry.name}`]
  if (entry.kind === "disk") return entry.full ? ["fault: full disk"] : []
  if (entry.kind === "got") return entry.repeat ? ["messages marked as repeats"] : []
  if (entry.kind === "kept") return [`left ${entry.state}`]
  if (entry.kind === "replied") return [`replies ${entry.outcome}`]
  if (entry.kind === "answering") return entry.ends ? ["final answers"] : []
  const names: Partial<Record<Entry["kind"], string>> = {
    said: "messages",
    asking: "requests",
    tapped: "taps",
    ran: "tools run",
  }
  return [names[entry.kind] ?? []].flat()
}

const { seed, kills, plant, withMember } = readOptions()
console.log(`Seed ${seed}, ${kills} kills${plant ? `, with ${plant} planted` : ""}`)
const { entries, violations, evidence } = await runCampaign(seed, drawSchedule(seed, kills, withMember), {
  withMember,
  plant,
  onClose: (close) => {
    for (const signal of ["SIGINT", "SIGTERM"])
      process.once(signal, () => void close().finally(() => process.exit(130)))
  },
})
const counts = groupBy(entries.flatMap(countsAs), (name) => name)
for (const name of [...counts.keys()].sort())
  console.log(`${String(counts.get(name)?.length).padStart(7)}  ${name}`)
for (const { rule, detail } of violations) console.log(`FAILED ${rule}: ${detail}`)
console.log(
  evidence
    ? `The journal, the log and the database are in ${evidence}\n` +
        `Rerun: npm run chaos -- --seed ${seed} --kills ${kills}${withMember ? "" : " --one-machine"}${plant ? ` --plant ${plant}` : ""}`
    : "Every rule held.",
)
process.exitCode = evidence ? 1 : 0
