// Which machine a thing is on, and running an operation there. With one machine, `machine` is always undefined.
import type { OnMachine } from "@c3/overview/Api"
import type { Source } from "./Address.ts"
import { operate } from "./Broker.ts"
import { chat } from "./Chat.ts"

/** Undefined for the machine that serves the page. */
export const machineOf = ({ route, task, machine }: Source): string | undefined =>
  task === undefined ? chat.overview?.machines?.holders[route ?? 0] : machine

/** Undefined while there is only one. */
export const machineName = (machine: string | undefined): string | undefined =>
  machine ?? chat.overview?.machines?.own

export const operateOn = (machine: string | undefined): typeof operate =>
  machine === undefined
    ? operate
    : (name, input, signal) => operate<typeof OnMachine>("overview/on", { machine, name, input }, signal)

/** The machine whose changes or files are on the screen. */
export const shownMachine = (): string | undefined =>
  chat.address.screen === "diff" || chat.address.screen === "files" ? machineOf(chat.address) : undefined
