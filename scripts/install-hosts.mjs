// Installs the pinned hosts of test/hosts/package.json, unless this lockfile is installed already.
import { execFileSync, spawnSync } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { resolve } from "node:path"

if (spawnSync("tmux", ["-V"]).error) {
  console.error("The host tests need tmux. Install it, for example with `apt-get install tmux`.")
  process.exit(1)
}

const wanted = readFileSync("test/hosts/package-lock.json", "utf8")
const installed = "test/hosts/node_modules/.installed"
if (!existsSync(installed) || readFileSync(installed, "utf8") !== wanted) {
  // The tests run each executable from its platform package, so no install script is needed.
  execFileSync("npm", ["ci", "--prefix=test/hosts", "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: ["ignore", 2, 2],
  })
  writeFileSync(installed, wanted)
}

// Pi needs a newer Node than c3 does. test/hosts/Pi.ts uses this one if it is there.
const PI_NODE = "node_modules/.cache/pi-node"
const [major, minor] = process.versions.node.split(".").map(Number)
if ((major < 22 || (major === 22 && minor < 19)) && !existsSync(`${PI_NODE}/bin/node`)) {
  const create = ["create", "-q", "-y", "-p", resolve(PI_NODE), "-c", "conda-forge", "nodejs=24.16.0"]
  if (spawnSync("micromamba", create, { stdio: ["ignore", 2, 2] }).status !== 0)
    console.error("Pi's tests will fail. They need Node 22.19 or newer, or micromamba to fetch one.")
}
