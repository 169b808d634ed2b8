// What this feature adds to `c3 setup` and `c3 doctor`.
import { installCommands } from "./Commands.ts"

export const hostsSetup = {
  localCommands: installCommands,
  checks: [],
}
