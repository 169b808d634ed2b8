// What this feature adds to `c3 setup` and `c3 doctor`.

export const telegramSetup = {
  localCommands: [],
  checks: [],
}
