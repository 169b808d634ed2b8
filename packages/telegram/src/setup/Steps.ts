// Sets up Telegram: the token, an operator and a place for topics, as one wizard or step by step.
import { isRunning, recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { printQrCode } from "@c3/client/QrCode"
import { atTerminal } from "@c3/client/Questions"
import { nextSteps, offerExtras, prepareAgentSteps, startOrReload } from "@c3/client/Setup"
import type { ConnectAgents } from "@c3/core/runtime/SetupStep"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Clock, Effect } from "effect"
import { AwaitPairing, CheckGroup, Greet, OpenPairing, type PairingKind } from "../pairing/Endpoints.ts"
import { describeGroup, groupFault, waitForRights } from "./GroupRights.ts"
import { hasPrivateTopics, needsGroup } from "./PrivateTopics.ts"
import { readSettings, setUpToken, type TokenOptions } from "./Token.ts"

interface GroupOptions {
  readonly groupName: string | undefined
  readonly noTopics: boolean
}

const instructions = (kind: PairingKind, bot: string, link: string, code: string): string =>
  kind === "dm"
    ? `Pair your Telegram account. Open this link and press Start:\n\n  ${link}\n\n` +
      `Or send @${bot} the code ${code} in a private chat.\n` +
      "Whoever sends it can run commands on this machine, so keep it to yourself."
    : `Pair a group. Create one in Telegram, then open this link and choose it:\n\n  ${link}\n\n` +
      `Or make @${bot} an admin of the group and send the code ${code} there.`

const showCode = Effect.fnUntraced(function* (kind: PairingKind, groupName?: string) {
  const { bot, link, code, expiresAt } = yield* callBroker(OpenPairing, { kind, groupName })
  const minutes = Math.round((expiresAt - (yield* Clock.currentTimeMillis)) / 60_000)
  yield* print(`\n${instructions(kind, bot, link, code)}`)
  yield* print(`The code works once, within ${count(minutes, "minute")}.`)
  yield* printQrCode(link)
})

/** Returns the id of the user or group that sent the code. */
const waitForCode = Effect.fnUntraced(function* (kind: PairingKind) {
  while (true) {
    const news = yield* callBroker(AwaitPairing, { kind })
    if (news.state === "paired") {
      const who = kind === "dm" ? `${news.name} (user ${news.id}) as an operator` : `the group ${news.name}`
      return yield* Effect.as(print(`✓ Paired ${who}.`), news.id)
    }
    yield* print(`! ${news.message}`)
  }
})

const needToken = Effect.filterOrFail(
  readSettings,
  (settings) => settings.token !== undefined,
  () => refuse("There is no bot token yet. Run: c3 setup\nFor the browser alone: c3 setup --web"),
)

/** Starts no broker, but one that runs gets the new token at once. */
export const saveToken = ({
  word,
  token = word,
  deleteWebhook,
}: TokenOptions & { word: string | undefined }) =>
  Effect.all([
    setUpToken({ token, deleteWebhook }, deleteWebhook),
    recordEnvironment,
    Effect.whenEffect(startOrReload, isRunning),
  ])

/** `noWait` and `wait` run the two halves, for an agent that must pass the code on before anything blocks. */
export const pair = Effect.fnUntraced(function* (
  command: string,
  options: GroupOptions & { kind: string | undefined; wait: boolean; noWait: boolean },
) {
  const { wait, noWait, groupName, noTopics } = options
  const kind = (options.kind ?? "dm").trim().toLowerCase()
  if (kind !== "dm" && kind !== "group")
    return yield* refuse(`To add an operator, run: c3 ${command} dm. To add a group: c3 ${command} group`)
  if (wait && noWait) return yield* refuse("Run it with --no-wait first, and then with --wait.")
  yield* Effect.zipRight(needToken, startOrReload)
  if (!wait) yield* showCode(kind, groupName)
  if (noWait) return yield* print(`\nTo wait for it, run: c3 pair ${kind} --wait`)
  const chat = yield* waitForCode(kind)
  if (kind === "dm") return
  if (atTerminal()) return yield* waitForRights(chat, !noTopics)
  yield* print(describeGroup(yield* callBroker(CheckGroup, { chat }), !noTopics))
})

const conclude = Effect.fnUntraced(function* (connectAgents: ConnectAgents, groupShown: boolean) {
  const { operators, groups } = yield* needToken
  if (operators.length === 0) return yield* refuse("No operator is paired yet. Run: c3 setup pair dm")
  yield* startOrReload
  const group = groups.some((it) => it.paired && it.isDefault) && (yield* callBroker(CheckGroup, {}))
  const fault = group && groupFault(group)
  if (group && !fault && !groupShown) yield* print(describeGroup(group, true))
  const { failures, howToAttach } = yield* connectAgents
  const problems = fault ? [fault, ...failures] : failures
  if (problems.length > 0) return yield* refuse(`${problems.join("\n")}\nThen run: c3 setup finish`)
  const hasTopics = group ? group.hasTopics : yield* hasPrivateTopics
  const place = hasTopics ? "that topic" : group ? "the group" : "your private chat with the bot"
  yield* offerExtras
  yield* callBroker(Greet, {})
  yield* print(
    nextSteps(...howToAttach(group || hasTopics ? "" : "dm"), `In Telegram, write in ${place}.`),
    "If you have already left the desk, send /attach in Telegram.",
  )
})

export const finish = (flags: Record<string, unknown>) =>
  Effect.flatMap(prepareAgentSteps(flags), (connectAgents) => conclude(connectAgents, false))

/** Every step in turn, leaving out what is done already, so that it can be stopped and run again. */
export const setUpTelegram = Effect.fnUntraced(function* (
  options: TokenOptions & GroupOptions & { noGroup: boolean },
  connectAgents: ConnectAgents,
) {
  yield* Effect.all([setUpToken(options, true), recordEnvironment, startOrReload])
  const { operators, groups } = yield* readSettings
  if (operators.length === 0) yield* Effect.zipRight(showCode("dm"), waitForCode("dm"))
  else yield* print("✓ An operator is paired.")
  let chat = groups.find(({ paired }) => paired)?.chat
  const asksForGroup = chat !== undefined || options.groupName !== undefined || options.noTopics
  const usesGroup = !options.noGroup && (asksForGroup || (yield* needsGroup))
  if (usesGroup) {
    if (chat === undefined) {
      yield* showCode("group", options.groupName)
      yield* print("To use only the private chat, press Ctrl-C and run: c3 setup --no-group")
      chat = yield* waitForCode("group")
    }
    yield* waitForRights(chat, !options.noTopics)
  }
  yield* conclude(connectAgents, usesGroup)
})
