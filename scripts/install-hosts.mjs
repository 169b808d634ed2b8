// Installs the pinned hosts of test/hosts/package.json, unless this lockfile is installed already.
import { execFileSync, spawnSync } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"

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
