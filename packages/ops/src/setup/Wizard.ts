import { offerKeys } from "@c3/agents/setup/Keys"
import { ensureRunning, isRunning, recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { atTerminal, choose } from "@c3/client/Questions"
import { ReloadConfig } from "@c3/core/status/Api"
import { nextSteps } from "@c3/hosts/setup/NextSteps"
import { chooseHosts, type HostChoice, wireHosts } from "@c3/hosts/setup/Wire"
import { offerImport } from "@c3/import-go/Run"
import { CheckGroup, type PairingKind } from "@c3/telegram/PairingApi"
import { describeGroup, groupFault, waitForRights } from "@c3/telegram/setup/GroupRights"
import { showCode, waitForCode } from "@c3/telegram/setup/Pair"
import { readSettings, setUpToken, type TokenOptions } from "@c3/telegram/setup/Token"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { setUpBrowser } from "./Browser.ts"

export interface GroupOptions {
  readonly groupName: string | undefined
  readonly noTopics: boolean
}

const needToken = Effect.filterOrFail(
  readSettings,
  (settings) => settings.token !== undefined,
  () => refuse("There is no bot token yet. Run: c3 setup\nFor the browser alone: c3 setup --web"),
)

const reload = callBroker(ReloadConfig, {})

const startBroker = Effect.zipRight(ensureRunning, reload)

/** Starts no broker, but one that runs gets the new token at once. */
export const token = (options: TokenOptions) =>
  Effect.all([
    setUpToken(options, options.deleteWebhook),
    recordEnvironment,
    Effect.whenEffect(reload, isRunning),
  ])

const conclude = Effect.fnUntraced(function* (hosts: HostChoice, groupShown: boolean) {
  const { operators, groups } = yield* needToken
  if (operators.length === 0) return yield* refuse("No operator is paired yet. Run: c3 setup pair dm")
  yield* startBroker
  const group = groups.some(({ paired, isDefault }) => paired && isDefault)
    ? yield* callBroker(CheckGroup, {})
    : undefined
  const fault = group && groupFault(group)
  if (group && !fault && !groupShown) yield* print(describeGroup(group, true))
  const { wired, failures } = yield* wireHosts(hosts)
  if (wired.length > 0) yield* recordEnvironment
  yield* offerKeys(false)
  const problems = fault ? [fault, ...failures] : failures
  if (problems.length > 0) return yield* refuse(`${problems.join("\n")}\nThen run: c3 setup finish`)
  const place = !group ? "your private chat with the bot" : group.hasTopics ? "that topic" : "the group"
  yield* print(nextSteps(wired, group ? "" : "dm", `In Telegram, write in ${place}.`))
})

export const keys = Effect.zipRight(ensureRunning, offerKeys(true))

export const finish = (hosts: string | undefined) =>
  Effect.flatMap(chooseHosts(hosts), (choice) => conclude(choice, false))

/** `show` and `wait` are the two halves, for an agent that must pass the code on before anything blocks. */
export const pair = Effect.fnUntraced(function* (
  kind: PairingKind,
  part: "show" | "wait" | "both",
  { groupName, noTopics }: GroupOptions,
) {
  yield* needToken
  yield* startBroker
  if (part !== "wait") yield* showCode(kind, groupName)
  if (part === "show") return yield* print(`\nTo wait for it, run: c3 pair ${kind} --wait`)
  const chat = yield* waitForCode(kind)
  if (kind === "dm") return
  if (atTerminal()) return yield* waitForRights(chat, !noTopics)
  yield* print(describeGroup(yield* callBroker(CheckGroup, { chat }), !noTopics))
})

interface TelegramOptions extends TokenOptions, GroupOptions {
  readonly noGroup: boolean
}

export interface WizardOptions extends TelegramOptions {
  readonly web: boolean
  readonly hosts: string | undefined
}

/** Every phase in turn, leaving out what is done already, so that it can be stopped and run again. */
const setUpTelegram = Effect.fnUntraced(function* (options: TelegramOptions, hosts: HostChoice) {
  yield* setUpToken(options, true)
  yield* recordEnvironment
  yield* startBroker
  const { operators, groups } = yield* readSettings
  if (operators.length === 0) yield* Effect.zipRight(showCode("dm", undefined), waitForCode("dm"))
  else yield* print("✓ An operator is paired.")
  if (!options.noGroup) {
    let chat = groups.find(({ paired }) => paired)?.chat
    if (chat === undefined) {
      yield* showCode("group", options.groupName)
      yield* print("To use only the private chat, press Ctrl-C and run: c3 setup --no-group")
      chat = yield* waitForCode("group")
    }
    yield* waitForRights(chat, !options.noTopics)
  }
  yield* conclude(hosts, !options.noGroup)
})

const WHERE = "Where do you want to chat with your agents?"
const PLACES = {
  browser: "In the browser now: no account needed",
  telegram: "In Telegram: from any phone, with a bot token",
}

export const wizard = Effect.fnUntraced(function* (options: WizardOptions) {
  const hosts = yield* chooseHosts(options.hosts)
  const { web, token: given, noGroup, groupName, noTopics, deleteWebhook } = options
  const meansTelegram = given !== undefined || groupName !== undefined || noGroup || noTopics || deleteWebhook
  if (web && meansTelegram)
    return yield* refuse("--web sets up only the browser. Run it alone, and then c3 setup for Telegram.")
  if (web) return yield* setUpBrowser(hosts)
  yield* offerImport
  const isOpen = atTerminal() && !meansTelegram && !process.env.C3_BOT_TOKEN && !(yield* readSettings).token
  const place = isOpen ? yield* choose(WHERE, PLACES) : "telegram"
  yield* place === "browser" ? setUpBrowser(hosts) : setUpTelegram(options, hosts)
})

/** Someone who has only just arrived can also look at c3 first. */
export const welcome = Effect.gen(function* () {
  const place = yield* choose(WHERE, { ...PLACES, demo: "Nowhere yet: show a demo" })
  if (place === "browser") return yield* setUpBrowser(undefined)
  if (place === "demo") return yield* (yield* Effect.promise(() => import("@c3/demo/Demo"))).runDemo
  yield* offerImport
  yield* setUpTelegram(
    { token: undefined, deleteWebhook: false, noGroup: false, groupName: undefined, noTopics: false },
    undefined,
  )
})
