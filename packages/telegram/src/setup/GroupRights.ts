// Tells the person which rights the bot lacks in a group, and waits for them.
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { atTerminal, confirm } from "@c3/client/Questions"
import { Effect, Option, Schedule } from "effect"
import { GRANT_MANAGE_TOPICS, TURN_ON_TOPICS } from "../outbound/Topics.ts"
import { CheckGroup, type GroupCheck } from "../pairing/Endpoints.ts"

/** Telegram announces neither that topics were turned on nor every change of rights, so setup asks. */
const recheck = Schedule.zipRight(Schedule.spaced("1 second"), Schedule.identity<GroupCheck>())

const NOT_ADMIN =
  "The bot is not an admin, so Telegram hides most of the group's messages from it. " +
  "In the group's settings, open Administrators and add the bot."
const NO_TOPICS = `The group has no topics, so it holds one session at a time. ${TURN_ON_TOPICS}`

/** What stops c3 from working in the group. Having no topics does not. */
export const groupFault = ({ isAdmin, hasTopics, managesTopics }: GroupCheck): string | undefined => {
  if (!isAdmin) return NOT_ADMIN
  return hasTopics && !managesTopics ? `The bot may not create topics. ${GRANT_MANAGE_TOPICS}` : undefined
}

const nextFix = (group: GroupCheck, wantTopics: boolean): string | undefined =>
  groupFault(group) ?? (wantTopics && !group.hasTopics ? NO_TOPICS : undefined)

export const describeGroup = (group: GroupCheck, wantTopics: boolean): string => {
  const fix = nextFix(group, wantTopics)
  if (fix) return `! ${fix}`
  return `✓ The bot is an admin of ${group.name}${group.hasTopics ? " and can create topics" : ""}.`
}

/** Says each fix in turn, and notices when it is done. Gives up quietly after ten minutes. */
export const waitForRights = Effect.fnUntraced(function* (chat: number, wantTopics: boolean) {
  const check = callBroker(CheckGroup, { chat })
  let group = yield* check
  while (true) {
    const fix = nextFix(group, wantTopics)
    yield* print(describeGroup(group, wantTopics))
    if (!fix) return
    if (fix === NO_TOPICS && atTerminal()) {
      wantTopics = yield* confirm("Wait while you turn on Topics?", true)
      if (!wantTopics) continue
    }
    yield* print("  Waiting for that…")
    // Refusals are ignored: Telegram refuses while the group is upgraded or the bot is added again.
    const changed = yield* check.pipe(
      Effect.catchTag("Refusal", () => Effect.succeed(group)),
      Effect.repeat({ schedule: recheck, until: (now) => nextFix(now, wantTopics) !== fix }),
      Effect.timeoutOption("10 minutes"),
    )
    if (Option.isNone(changed)) return
    group = changed.value
  }
})
