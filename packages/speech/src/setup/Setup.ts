// What this feature adds to `c3 setup` and `c3 doctor`.
import { speechCommands } from "../cli/Commands.ts"

export const speechSetup = {
  localCommands: speechCommands,
  checks: [],
}
