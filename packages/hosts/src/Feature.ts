// The hosts that a person starts and attaches to a topic.
import { feature } from "@c3/core/runtime/Feature"
import { attachedHosts } from "./Hosts.ts"
import { hostsSetup } from "./setup/Setup.ts"
import { combineHosts } from "./shared/AttachedHost.ts"

export const hosts = feature({ title: "Hosts", ...combineHosts(attachedHosts), ...hostsSetup })
