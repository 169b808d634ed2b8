// The build's last step: saves the list of commands, and the program's code as this Node compiles it.
import { writeFileSync } from "node:fs"
import { resolve } from "node:path"
import { requireCached } from "./CodeCache.ts"

const program = requireCached(resolve("dist/program.cjs"), { own: "dist/program.cache" })
writeFileSync("dist/commands.json", JSON.stringify((program as typeof import("./Program.ts")).commands()))
