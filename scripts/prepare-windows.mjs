// Makes the Wine prefix that the Windows tests run in, once, and copies the built c3 into it.
import { execFileSync, spawnSync } from "node:child_process"
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { C3, DRIVE, FOLDER, NODE, WINE_ENV } from "../test/windows/wine/prefix.mjs"

const PACKAGES = ["nodejs=22", "m2-bash"]
/** The first major version that ships a Windows addon inside its package. */
const SQLITE = "better-sqlite3@13.2.0"

const NEEDED = {
  wine: "Install it, for example with `apt-get install wine wine64`.",
  micromamba:
    "It fetches the Windows builds of Node and bash. See https://mamba.readthedocs.io for how to install it.",
}
const need = (program) => {
  if (!spawnSync(program, ["--version"], { env: { ...WINE_ENV, PATH: process.env.PATH } }).error) return
  console.error(`The Windows tests need ${program}. ${NEEDED[program]}`)
  process.exit(1)
}
const run = (program, args, env) => execFileSync(program, args, { env, stdio: ["ignore", 2, 2] })

need("wine")
const [stamp, wanted] = [join(FOLDER, "installed"), [...PACKAGES, SQLITE].join("\n")]
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  need("micromamba")
  console.error(`Preparing Wine and Windows's Node in ${FOLDER}. That takes about a minute and 1 GB, once.`)
  rmSync(FOLDER, { recursive: true, force: true })
  mkdirSync(WINE_ENV.HOME, { recursive: true })
  run("wine", ["winecfg", "-v", "win10"], WINE_ENV)
  // Its debugger would wait for ever after a fault.
  run(
    "wine",
    [
      "reg",
      "add",
      "HKLM\\Software\\Microsoft\\Windows NT\\CurrentVersion\\AeDebug",
      "/v",
      "Debugger",
      "/d",
      "",
      "/f",
    ],
    WINE_ENV,
  )
  run("wineserver", ["--wait"], WINE_ENV)

  const fetched = join(FOLDER, "conda")
  const from = ["--platform=win-64", "--override-channels", "--channel=conda-forge"]
  run("micromamba", ["create", "--yes", "--quiet", ...from, `--prefix=${fetched}`, ...PACKAGES], {
    ...process.env,
    CONDA_OVERRIDE_WIN: "10",
  })
  // Where the usual installers put them, with a space in the path.
  const git = join(DRIVE, "Program Files", "Git")
  mkdirSync(join(git, "cmd"), { recursive: true })
  // The tests need only the bash that comes with git, which c3 finds beside it.
  writeFileSync(join(git, "cmd", "git.cmd"), "@echo fatal: not a git repository 1>&2\r\n@exit /b 128\r\n")
  renameSync(join(fetched, "Library", "usr", "bin"), join(git, "bin"))
  renameSync(fetched, NODE)
  const flags = ["--ignore-scripts", "--no-save", "--no-audit", "--no-fund", "--loglevel=error"]
  run("npm", ["install", `--prefix=${C3}`, ...flags, SQLITE], process.env)
  writeFileSync(stamp, wanted)
}

for (const name of ["bin", "dist", "package.json"]) {
  rmSync(join(C3, name), { recursive: true, force: true })
  cpSync(name, join(C3, name), { recursive: true })
}
// The broker's environment is filtered, so NODE_OPTIONS would not bring the cure for Wine to it.
const launcher = join(C3, "bin", "c3.cjs")
cpSync("test/windows/wine/preload.cjs", join(C3, "bin", "preload.cjs"))
writeFileSync(launcher, readFileSync(launcher, "utf8").replace("\n", '\nrequire("./preload.cjs")\n'))
