// The lines of a run's summary that a journal's entry counts towards.
import type { Entry } from "./Journal.ts"
import type { Entry as WorkEntry } from "./work/Journal.ts"

export const countsAs = (entry: Entry): Array<string> => {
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
    typed: "desk turns",
  }
  return [names[entry.kind] ?? []].flat()
}

export const workCountsAs = (entry: WorkEntry): Array<string> => {
  if (entry.kind === "struck") {
    const moment = entry.moment.replace(/^(torn git|git|renamed|agent) .*/, "$1")
    return ["faults", `faults of: ${entry.victim}`, `faults at: ${moment}`]
  }
  if (entry.kind === "ordered") return [`${entry.what}s`]
  if (entry.kind === "chose") return [`taps on ${entry.choice}`]
  if (entry.kind === "found") return [`files of tasks found in ${entry.where}`]
  if (entry.kind === "file") return [`files ${entry.stage}`]
  if (entry.kind === "said") return [entry.place === "web" ? "messages in the web chat" : "messages"]
  return entry.kind === "spoke" ? ["passages"] : []
}
