// The build runs this, and saves what it prints as `dist/commands.json`.
import { Effect } from "effect"
import { listCommands } from "./CommandList.ts"
import { loadFeatures } from "./Features.ts"

console.log(JSON.stringify(listCommands(await Effect.runPromise(loadFeatures))))
