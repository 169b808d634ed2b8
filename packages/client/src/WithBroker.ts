import { Effect } from "effect"
import { ensureRunning } from "./BrokerProcess.ts"
import { callBroker } from "./ControlClient.ts"

/** Calls the broker, and starts it first if none runs. */
export const withBroker: typeof callBroker = (endpoint, body) =>
  Effect.zipRight(ensureRunning, callBroker(endpoint, body))
