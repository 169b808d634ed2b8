import { Effect } from "effect"
import { agentFor } from "./Target.ts"

/** @deprecated Call `agentFor`. */
export const makeChatHelpers = Effect.succeed({ target: agentFor })
