import { print } from "@c3/client/Output"
import { withBroker } from "@c3/client/WithBroker"
import { command, type LocalCommand, optionalWord, phrase, word } from "@c3/core/runtime/CliCommand"
import { Effect } from "effect"
import { OptIn, SendMessage } from "./Api.ts"

const printSummary = ({ summary }: { readonly summary: string }): Effect.Effect<void> => print(summary)

export const messagingCommands: ReadonlyArray<LocalCommand> = [
  command({
    name: "agent-messages",
    summary: "Let other agents write to a topic",
    params: { topic: word("TOPIC"), setting: optionalWord("on|off") },
    run: ({ topic, setting = "" }) => Effect.flatMap(withBroker(OptIn, { topic, setting }), printSummary),
  }),
  command({
    name: "message-agent",
    summary: "Write to an agent or topic that has opted in",
    details: 'For example: c3 message-agent backend@laptop "Is the API ready?"',
    params: { to: word("NAME"), text: phrase("TEXT") },
    run: ({ to, text = "" }) => Effect.flatMap(withBroker(SendMessage, { to, text }), printSummary),
  }),
]
