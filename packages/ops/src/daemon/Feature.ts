import { feature } from "@c3/core/runtime/Feature"
import { brokerCommands } from "./Commands.ts"

/** The broker's process. It imports little, so that `c3 start` and `c3 stop` are quick. */
export const daemon = feature({ title: "The broker", localCommands: brokerCommands })
