// Every host that `c3 install` knows.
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
