// Every host that `c3 install` knows.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { agyInstaller } from "./agy/Installer.ts"
import { claudeInstaller } from "./claude/install/Installer.ts"
import { codexInstaller } from "./codex/install/Installer.ts"
import { cursorInstaller } from "./cursor/Installer.ts"
import { dcodeInstaller } from "./dcode/Installer.ts"
import { desktopInstaller } from "./desktop/Installer.ts"
import { grokInstaller } from "./grok/install/Installer.ts"
import type { Installer } from "./shared/Installer.ts"

export const installers: ReadonlyArray<Installer> = [
  claudeInstaller,
  codexInstaller,
  grokInstaller,
  cursorInstaller,
  agyInstaller,
  dcodeInstaller,
  desktopInstaller,
]

export const findInstaller = (name: string): Effect.Effect<Installer, Refusal> => {
  const typed = name.trim().toLowerCase()
  const found = installers.find((it) =>
    [it.host, it.label.toLowerCase().replaceAll(" ", "-")].includes(typed),
  )
  const known = installers.map(({ host }) => host).join(", ")
  return found ? Effect.succeed(found) : refuse(`c3 knows no host "${name}". Choose from: ${known}.`)
}
