// npm run bench [-- NAME...]. It needs Linux, for /proc. docs/internals/measuring.md describes each measure.
import { availableParallelism, cpus, loadavg } from "node:os"
import { chatter } from "./Chatter.ts"
import { burst, latency, scale, soak } from "./Delivery.ts"
import { link, members } from "./Machines.ts"
import { adapter, idle, restart, saturated } from "./Processes.ts"
import { stall } from "./Stalls.ts"
import { cli, crowd, start } from "./start.ts"
import { coldTurn, find } from "./startClaude.ts"
import { codexTurn } from "./startCodex.ts"

const benchmarks: Record<string, () => Promise<void>> = {
  latency,
  burst,
  adapter,
  cli,
  start,
  crowd,
  "cold-turn": coldTurn,
  "codex-turn": codexTurn,
  find,
  restart,
  idle,
  scale,
  soak,
  saturated,
  chatter,
  stall,
  link,
  members,
}
const names = process.argv.slice(2).filter((name) => name !== "--")
const unknown = names.find((name) => !(name in benchmarks))
if (unknown)
  throw new Error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(benchmarks).join(", ")}`)

console.log(
  `Node ${process.version}, ${availableParallelism()} × ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`,
)
for (const name of names.length > 0 ? names : Object.keys(benchmarks)) await benchmarks[name]!()
