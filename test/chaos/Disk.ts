// Fills a broker's disk at a chosen commit. A limit on the size of its files stands for the full disk.
import { CHECKOUT, type Running } from "@c3/testkit/Sandbox"
import { spawnSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

/** Node's arguments for a broker whose disk can be filled. */
export const FILLABLE = ["--require", join(CHECKOUT, "test", "chaos", "fill-disk.cjs")]

let orders = 0

/** Counts the broker's commits afresh, and never fills at 0. Gives true if the last count has filled the disk. */
export const fillDiskAt = async (broker: Running, commit: number, patience: object): Promise<boolean> => {
  broker.child.stdin.write(`${++orders} ${commit}\n`)
  const [, before] = await broker.waitFor(new RegExp(`^Order ${orders} found it (full|free)`, "m"), patience)
  return before === "full"
}

const childrenOf = (pid: string): Array<string> => {
  try {
    return readdirSync(`/proc/${pid}/task`).flatMap(
      (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
    )
  } catch {
    return []
  }
}

/** What the broker started meanwhile has inherited its limit. */
export const freeDisk = (pid: string, env: NodeJS.ProcessEnv): void => {
  spawnSync("prlimit", [`--pid=${pid}`, "--fsize=unlimited"], { env })
  for (const child of childrenOf(pid)) freeDisk(child, env)
}
