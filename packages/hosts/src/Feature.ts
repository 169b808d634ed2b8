// The hosts that a person starts and attaches to a topic.
import { feature } from "@c3/core/runtime/Feature"
import { attachedAgy } from "./agy/Driver.ts"
import { attachedClaude } from "./claude/attached/Driver.ts"
import { attachedCodex } from "./codex/attached/Driver.ts"
import { attachedCursor } from "./cursor/Driver.ts"
import { attachedDcode } from "./dcode/Driver.ts"
import { attachedDesktop } from "./desktop/Driver.ts"
import { attachedGrok } from "./grok/attached/Driver.ts"
import { hostsSetup } from "./setup/Setup.ts"
import { combineHosts } from "./shared/AttachedHost.ts"

const attached = [
  attachedClaude,
  attachedCodex,
  attachedGrok,
  attachedDcode,
  attachedCursor,
  attachedAgy,
  attachedDesktop,
]

export const hosts = feature({ title: "Hosts", ...combineHosts(attached), ...hostsSetup })
