// Runs the host tests against each host's newest release. The pinned hosts stay installed, and their files unchanged.
// Its arguments go to Vitest, so `-- opencode` runs only OpenCode's tests.
import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"

const HOSTS = "test/hosts/node_modules"
const FOLDER = "node_modules/.cache/newest-hosts"
const NEWEST = `${FOLDER}/node_modules`
const PINNED = `${FOLDER}/pinned`

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"))
const run = (program, ...args) => spawnSync(program, args, { stdio: "inherit" }).status ?? 1

const restore = () => {
  rmSync(HOSTS, { recursive: true, force: true })
  if (existsSync(PINNED)) renameSync(PINNED, HOSTS)
}

// A run that was killed has left the pinned hosts aside.
if (existsSync(PINNED)) restore()
rmSync(FOLDER, { recursive: true, force: true })
mkdirSync(FOLDER, { recursive: true })

const pins = Object.entries(readJson("test/hosts/package.json").dependencies)
const dependencies = Object.fromEntries(pins.map(([name]) => [name, "latest"]))
writeFileSync(`${FOLDER}/package.json`, JSON.stringify({ private: true, dependencies }))
const flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
if (run("npm", "install", `--prefix=${FOLDER}`, ...flags) !== 0) process.exit(1)
const versions = pins.map(([name, pinned]) => {
  const { version } = readJson(`${NEWEST}/${name}/package.json`)
  return `${name} ${version} (${version === pinned ? "as pinned" : `pinned: ${pinned}`})`
})

// Ctrl-C then ends only the tests, and the pinned hosts are put back.
process.on("SIGINT", () => {})
if (existsSync(HOSTS)) renameSync(HOSTS, PINNED)
try {
  renameSync(NEWEST, HOSTS)
  process.exitCode = run("npx", "vitest", "run", "--project", "hosts", ...process.argv.slice(2))
} finally {
  restore()
}
console.log(`\nThe tests ${process.exitCode === 0 ? "passed" : "failed"} with:\n${versions.join("\n")}`)
