// Creates an agent.
import { Channels } from "@c3/core/outbound/Channels"
import { inPlace } from "@c3/core/outbound/InPlace"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, link, prefaced, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { option, optionalWord, phrase, word } from "@c3/core/runtime/CliCommand"
import { commandButton } from "@c3/core/runtime/Commands"
import { required } from "@c3/core/runtime/Fields"
import { chatCommand, operation } from "@c3/core/runtime/Operation"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { joinWords, splitWords, type Word } from "@c3/util/Words"
import { Effect, Either, Predicate, Record, Schema } from "effect"
import { basename } from "node:path"
import { Agents, suggestName } from "../Agents.ts"
import { statusOf, describeAgent } from "../AgentStatus.ts"
import { type Agent, AgentStatus } from "../Api.ts"
import { Bindings } from "../Bindings.ts"
import { browseFolder, FolderOffers, type Offer, offerFolders, type Typed } from "../chat/FolderPicker.ts"
import { FolderTrust } from "../FolderTrust.ts"
import { bindAgent, newTopic, topicNamed } from "./Bind.ts"
import { agentTable, cardLines, fullPath, Named, profileFields, textField } from "./Profiles.ts"

const EXAMPLE = '/create backend ~/projects/api "API development"'
const FLAGS = ["runner", "model", "persona", "purpose", "pick"] as const

const isPath = (it: Word | undefined): boolean => /^(~|\.{0,2}[/\\]|[a-z]:[/\\])/i.test(it?.text ?? "")

const parse = Effect.fnUntraced(function* (
  args: string,
): Effect.fn.Return<Typed & { pick?: string }, Refusal> {
  const typed: Typed & { pick?: string } = {}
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

const checkTyped = (typed: Typed, cwd: string) =>
  Effect.flatMap(Agents, ({ check, all }) =>
    check({ ...typed, cwd, name: typed.name ?? suggestName(basename(cwd), all()) }),
  )

const ANSWERS_HERE = "It answers here: just write."

/** Gives a new agent a place to answer in, and says where. It never displaces what answers somewhere already. */
const giveTopic = Effect.fnUntraced(function* (here: Route, agent: Agent, wasPicked: boolean) {
  const channel = (yield* Channels).of(here)
  const others = yield* OtherMachines
  const isUnused = !(yield* Bindings).agentAt(here.id) && !(yield* Sessions).holder(here.id)
  const hasTopics = (yield* channel.groups).some(({ chat }) => chat === here.chat)
  const suits = here.kind === "topic" || (here.kind === "dm" && !wasPicked && !hasTopics)
  // If another machine uses the topic, a card asks. Denying it gives the agent a topic of its own.
  if (isUnused && suits) yield* Effect.ignore(others.acquire(here.id))
  const isFree = isUnused && others.holderOf(here.id) === undefined
  const staysHere = isFree && suits
  const made = yield* Effect.either(staysHere ? Effect.succeed(undefined) : newTopic(agent.name, here))
  const topic = Either.getOrUndefined(made)
  if (topic) {
    yield* bindAgent(topic.id, agent)
    const greeting = say(bold(agent.name), " answers here: just write.")
    yield* (yield* Outbox).post(topic.id, greeting, { priority: "notice" })
    return say("It answers in the topic ", link(topic.name, channel.link(topic)), ".")
  }
  const why = Either.isLeft(made) ? `c3 could not make a topic for it. ${made.left.message}\n` : ""
  if (isFree) return yield* Effect.as(bindAgent(here.id, agent), say(why, ANSWERS_HERE))
  const button = commandButton("Have it answer here", `/bind ${agent.name}`)
  return { ...say(why, "It has no topic yet, and something else answers here."), buttons: [[button]] }
})

/** Apart from the operation below, since it may only ask for a directory, and it chooses the topic itself. */
const createInChat = chatCommand({
  name: "create",
  synonyms: ["newagent", "create_agent"],
  usage: '[NAME] [PATH] ["PURPOSE"] [--runner R] [--model M]',
  alsoIn: "agents",
  summary: "Create an agent that c3 runs",
  details: `For example: ${EXAMPLE}\nWith no path it offers your recent folders, and lets you browse. The agent gets a topic of its own.`,
  run: Effect.fnUntraced(function* (invocation) {
    const [bindings, offers] = yield* Effect.all([Bindings, FolderOffers])
    const { route } = invocation
    const { pick, ...given } = yield* parse(invocation.args)
    const offer = pick === undefined ? { typed: given } : offers.get(pick)
    if (!offer) return yield* refuse("That list is too old, or its agent has been made. Send /create again.")
    const { typed, browse }: Offer = offer
    if (typed.cwd === undefined) {
      // A bad name or model is refused now, and not after the taps.
      if (pick === undefined) yield* checkTyped(typed, "/")
      return yield* inPlace(invocation, yield* browse ? browseFolder(typed, browse) : offerFolders(typed))
    }
    const agent = yield* (yield* Agents).create(yield* checkTyped(typed, typed.cwd))
    offers.delete(pick ?? "")
    const where = yield* giveTopic(route, agent, pick !== undefined)
    yield* (yield* FolderTrust).askAhead(agent, (bindings.routesOf(agent.name)[0] ?? route).id)
    const described = describeAgent(yield* statusOf(agent))
    return yield* inPlace(invocation, prefaced(where, "✅ Created ", ...described, "\n"))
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
    if (route) yield* (yield* OtherMachines).acquire(route.id)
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
