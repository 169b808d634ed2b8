// Loaded into a campaign's broker. It takes orders from Disk.ts on stdin, and fills the disk just before a commit.
const Database = require("better-sqlite3")
const { execFileSync } = require("node:child_process")
const { createInterface } = require("node:readline")

let commitsLeft = 0
let isFull = false
createInterface({ input: process.stdin }).on("line", (line) => {
  const [order, commits] = line.split(" ")
  console.log(`Order ${order} found it ${isFull ? "full" : "free"}`)
  commitsLeft = Number(commits)
  isFull = false
})
process.stdin.unref()

const { prepare } = Database.prototype
Database.prototype.prepare = function (text) {
  const statement = prepare.call(this, text)
  const isWrite = /^\s*(insert|update|delete)\b/i.test(text)
  if (!isWrite && text !== "commit") return statement
  const method = statement.reader ? "all" : "run"
  const run = statement[method].bind(statement)
  statement[method] = (...values) => {
    if (!(isWrite && this.inTransaction) && --commitsLeft === 0) {
      execFileSync("prlimit", [`--pid=${process.pid}`, "--fsize=0:unlimited"])
      isFull = true
    }
    return run(...values)
  }
  return statement
}
