// The slash commands that a client can run in Codex: its skills and /review. The others exist only in its terminal.
import { findHostCommand } from "@c3/core/ports/HostCommands"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Client } from "./Client.ts"
import type { Input, Params } from "./Protocol.ts"

export const REVIEW = "review"

export type HostCommand =
  | { readonly review: Params<"review/start">["target"] }
  | { readonly skill: Extract<Input, { type: "skill" }> }

const skillsIn = (client: Client, cwd: string) =>
  Effect.map(client.call("skills/list", { cwds: [cwd], forceReload: true }), ({ data }) =>
    data.flatMap(({ skills }) => skills).filter(({ enabled }) => enabled),
  )

export const commandNames = (client: Client, cwd: string): Effect.Effect<ReadonlyArray<string>, Refusal> =>
  Effect.map(skillsIn(client, cwd), (skills) => [...new Set([REVIEW, ...skills.map(({ name }) => name)])])

/** Undefined for a name that Codex does not have. The person's own skill named `review` wins. */
export const findCommand = Effect.fnUntraced(function* (
  client: Client,
  cwd: string,
  { name, args }: { readonly name: string; readonly args: string },
): Effect.fn.Return<HostCommand | undefined> {
  const skills = yield* Effect.orElseSucceed(skillsIn(client, cwd), () => [])
  const found = findHostCommand(name, [...skills.map((it) => it.name), REVIEW])
  const skill = skills.find((it) => it.name === found)
  if (skill) return { skill: { type: "skill", name: skill.name, path: skill.path } }
  if (found !== REVIEW) return undefined
  return { review: args ? { type: "custom", instructions: args } : { type: "uncommittedChanges" } }
})
