// Creates an agent.
import { Channels } from "@c3/core/outbound/Channels"
import { inPlace } from "@c3/core/outbound/InPlace"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, code, link, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_ATTACHED_AT, LAST_CWD } from "@c3/core/routes/RouteSettings"
import { option, optionalWord, phrase, word } from "@c3/core/runtime/CliCommand"
import { commandButton } from "@c3/core/runtime/Commands"
import { required } from "@c3/core/runtime/Fields"
import { chatCommand, operation } from "@c3/core/runtime/Operation"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isDirectory, shortPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { joinWords, splitWords, type Word } from "@c3/util/Words"
import { Context, Effect, Either, Layer, Predicate, Record, Schema } from "effect"
import { basename } from "node:path"
import { Agents, suggestName } from "../Agents.ts"
import { statusOf, describeAgent } from "../AgentStatus.ts"
import { type Agent, AgentStatus } from "../Api.ts"
import { Bindings } from "../Bindings.ts"
import { FolderTrust } from "../FolderTrust.ts"
import { bindAgent, newTopic, topicNamed } from "./Bind.ts"
import { agentTable, cardLines, fullPath, Named, profileFields, textField } from "./Profiles.ts"

const EXAMPLE = '/create backend ~/projects/api "API development"'
const FLAGS = ["runner", "model", "persona", "purpose", "pick"] as const
const OFFERED = 8
const KEPT_OFFERS = 200

type Typed = Partial<Record<(typeof FLAGS)[number] | "name" | "cwd", string | undefined>>

const isPath = (it: Word | undefined): boolean => /^(~|\.{0,2}\/)/.test(it?.text ?? "")

const parse = Effect.fnUntraced(function* (args: string): Effect.fn.Return<Typed, Refusal> {
  const typed: Typed = {}
  const words = [...splitWords(args)]
  const rest: Array<Word> = []
  for (let word = words.shift(); word; word = words.shift()) {
    const [, key, inline] = (word.quoted ? null : /^--([^=]*)(?:=(.*))?$/.exec(word.text)) ?? []
    if (key === undefined) rest.push(word)
    else {
      const flag = FLAGS.find((it) => it === key.toLowerCase())
      const value = inline ?? words.shift()?.text
      if (!flag || value === undefined)
        return yield* refuse(
          `/create takes --runner, --model and --persona, each with a value: ${EXAMPLE} --model sonnet`,
        )
      typed[flag] = value
    }
  }
  if (!isPath(rest[0])) typed.name = rest.shift()?.text
  // Anything but a quoted purpose is meant as the path, and is refused if it is none.
  if (isPath(rest[0]) || rest[0]?.quoted === false) typed.cwd = rest.shift()?.text
  return { purpose: joinWords(rest) || undefined, ...typed }
})

/** What each directory button stands for, since its data is too short for a path. */
export class DirectoryOffers extends Context.Tag("c3/agents/DirectoryOffers")<
  DirectoryOffers,
  Map<string, Typed>
>() {
  static readonly layer = Layer.sync(DirectoryOffers, () => new Map())
}

const checkTyped = (typed: Typed, cwd: string) =>
  Effect.flatMap(Agents, ({ check, all }) =>
    check({ ...typed, cwd, name: typed.name ?? suggestName(basename(cwd), all()) }),
  )

const offerDirectories = Effect.fnUntraced(function* (typed: Typed) {
  const [routes, sessions, agents, offers] = yield* Effect.all([Routes, Sessions, Agents, DirectoryOffers])
  const usedAt = ({ id }: Route): number => routes.setting(id, LAST_ATTACHED_AT) ?? 0
  const latestFirst = routes.all().toSorted((left, right) => usedAt(right) - usedAt(left))
  const recent = new Set([
    ...sessions.all().flatMap(({ info }) => (info.managed ? [] : info.cwd)),
    ...latestFirst.flatMap(({ id }) => routes.setting(id, LAST_CWD) ?? []),
    ...agents.all().map(({ cwd }) => cwd),
  ])
  const directories = [...recent].filter(isDirectory).slice(0, OFFERED)
  if (!directories[0]) return yield* refuse(`c3 knows no recent directory yet, so give the path: ${EXAMPLE}`)
  yield* checkTyped(typed, directories[0])
  const buttons = directories.map((cwd) => {
    const key = randomId()
    offers.set(key, { ...typed, cwd })
    return [commandButton(`📁 ${shortPath(cwd).slice(-50)}`, `/create --pick ${key}`)]
  })
  for (const key of [...offers.keys()].slice(0, -KEPT_OFFERS)) offers.delete(key)
  return { ...say("Where should the agent work? For another place, send ", code(EXAMPLE)), buttons }
})

const bindHere = (route: Route, agent: Agent) =>
  Effect.as(bindAgent(route.id, agent), ["It answers here: just write."])

const bindNewTopic = Effect.fnUntraced(function* (here: Route, agent: Agent) {
  const made = yield* Effect.either(newTopic(agent.name, here))
  if (Either.isLeft(made)) return [`⚠️ It has no topic: ${made.left.message} Use /bind ${agent.name} in one.`]
  const topic = made.right
  if (!topic) return yield* bindHere(here, agent)
  yield* bindAgent(topic.id, agent)
  yield* (yield* Outbox).post(topic.id, say(bold(agent.name), " answers here: just write."), {
    priority: "notice",
  })
  return ["It answers in the topic ", link(topic.name, (yield* Channels).of(topic).link(topic)), "."]
})

/** Apart from the operation below, since it may only ask for a directory, and it chooses the topic itself. */
const createInChat = chatCommand({
  name: "create",
  synonyms: ["newagent", "create_agent"],
  usage: '[NAME] [PATH] ["PURPOSE"] [--runner R] [--model M]',
  alsoIn: "agents",
  summary: "Create an agent that c3 runs",
  details: `For example: ${EXAMPLE}\nWith no path it offers recent directories, and makes a topic for the agent.`,
  run: Effect.fnUntraced(function* (invocation) {
    const [bindings, offers] = yield* Effect.all([Bindings, DirectoryOffers])
    const { route } = invocation
    const { pick, ...given } = yield* parse(invocation.args)
    const typed = pick === undefined ? given : offers.get(pick)
    if (!typed) return yield* refuse("That list is too old. Send /create again.")
    if (typed.cwd === undefined) return yield* offerDirectories(typed)
    const agent = yield* (yield* Agents).create(yield* checkTyped(typed, typed.cwd))
    offers.delete(pick ?? "")
    const isFree = !bindings.agentAt(route.id) && !(yield* Sessions).holder(route.id)
    const where = yield* isFree && (route.kind === "topic" || (route.kind === "dm" && !pick))
      ? bindHere(route, agent)
      : pick
        ? bindNewTopic(route, agent)
        : Effect.succeed(["To talk to it, send ", code(`/bind ${agent.name}`), " here or in a topic."])
    yield* (yield* FolderTrust).askAhead(agent, (bindings.routesOf(agent.name)[0] ?? route).id)
    return yield* inPlace(
      invocation,
      say("✅ Created ", ...describeAgent(yield* statusOf(agent)), "\n", ...where),
    )
  }),
})

const NewAgent = Schema.Struct({
  ...Named.fields,
  path: required(Schema.String, "Its directory: a full path, or one that starts with ~/"),
  runner: textField("Such as claude or codex"),
  ...profileFields,
  topic: textField("A topic for it to answer in, created if need be"),
})

const create = operation({
  name: "agents/create",
  input: NewAgent,
  output: AgentStatus,
  prepare: ({ path, topic, ...rest }: typeof NewAgent.Type) =>
    Effect.map(checkTyped(rest, path), (agent) => ({ ...agent, topic })),
  tap: (plan) =>
    Effect.succeed({
      title: `Create the agent ${plan.name}?`,
      detail: cardLines(Record.filter(plan, Predicate.isNotNullable)),
    }),
  run: Effect.fnUntraced(function* ({ topic, ...checked }: Agent & { topic: string | undefined }) {
    const route = topic === undefined ? undefined : yield* topicNamed(topic)
    const agent = yield* (yield* Agents).create(checked)
    if (route) yield* bindAgent(route.id, agent)
    return yield* statusOf(agent)
  }),
})
  .cli({
    name: "create",
    synonyms: ["create-agent"],
    summary: "Create an agent that c3 starts itself",
    details: 'For example: c3 create backend ~/projects/api "API development" --topic backend',
    params: {
      name: word("NAME"),
      path: optionalWord("PATH"),
      words: phrase("PURPOSE"),
      purpose: option("purpose", "TEXT", "The same as PURPOSE"),
      runner: option("runner", "RUNNER", "Such as claude or codex; by default the first that is installed"),
      model: option("model", "MODEL", "By default the runner's own"),
      persona: option("persona", "TEXT", "Added to its instructions"),
      topic: option("topic", "TOPIC", "Where it answers: a topic, created if need be, or dm"),
    },
    json: true,
    parse: ({ path = ".", words, purpose = words, ...rest }, caller) =>
      Effect.map(fullPath(path, caller), (full) => ({ ...rest, purpose, path: full })),
    show: (agent) => agentTable(agent),
  })
  .tool({
    name: "create_agent",
    description:
      "Save an agent that c3 starts when it gets a message or a task. Waits for the user's tap in chat.",
  })

export const createOperations = [createInChat, create]
