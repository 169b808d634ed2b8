// What this feature adds to `c3 setup` and `c3 doctor`.
import { webCommands } from "./Commands.ts"

export const webchatSetup = {
  localCommands: webCommands,
  checks: [],
}
