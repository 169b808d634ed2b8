// Loaded into the broker. At each SIGURG it prints the longest time between two ticks of a 1 ms timer since the last
// one: by the clock, and in CPU time, which a busy machine does not inflate.
const { readFileSync } = require("node:fs")

// The programs that the broker starts need no probe.
delete process.env.NODE_OPTIONS

const read = () => [
  performance.now(),
  Number.parseInt(readFileSync("/proc/thread-self/schedstat", "utf8")) / 1e6,
]

let last = read()
let longest = [0, 0]
const tick = () => {
  const now = read()
  longest = longest.map((time, index) => Math.max(time, now[index] - last[index]))
  last = now
}
setInterval(tick, 1).unref()

let reports = 0
process.on("SIGURG", () => {
  tick()
  console.log(`stall ${++reports}: ${longest.join(" ")}`)
  longest = [0, 0]
})
