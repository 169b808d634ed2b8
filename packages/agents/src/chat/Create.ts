import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, code, link, type Piece, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_ATTACHED_AT, LAST_CWD } from "@c3/core/routes/RouteSettings"
import { commandButton, Commands, type Invocation } from "@c3/core/runtime/Commands"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isDirectory, shortPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { joinWords, splitWords, type Word } from "@c3/util/Words"
import { Effect, Either } from "effect"
import { basename } from "node:path"
import { Agents, suggestName } from "../Agents.ts"
import type { Agent, NewAgent } from "../Api.ts"
import { Bindings } from "../Bindings.ts"
import { FolderTrust } from "../FolderTrust.ts"
import { makeRoster } from "../Roster.ts"
import { describeAgent, makeChatHelpers, SECTION } from "./Helpers.ts"

const EXAMPLE = '/create backend ~/projects/api "API development"'
const FLAGS = ["runner", "model", "persona", "purpose", "pick"] as const
const OFFERED = 8
const KEPT_OFFERS = 200

type Typed = Partial<Record<(typeof FLAGS)[number] | "name" | "cwd", string | undefined>>

const isPath = (word: Word | undefined): boolean => /^(~|\.{0,2}\/)/.test(word?.text ?? "")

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

export const registerCreate = Effect.gen(function* () {
  const routes = yield* Routes
  const sessions = yield* Sessions
  const channels = yield* Channels
  const outbox = yield* Outbox
  const agents = yield* Agents
  const bindings = yield* Bindings
  const folderTrust = yield* FolderTrust
  const roster = yield* makeRoster
  const { inPlace } = yield* makeChatHelpers
  /** What each directory button stands for, since its data is too short for a path. */
  const offers = new Map<string, Typed & { readonly cwd: string }>()

  const complete = ({ name, cwd, runner, model, persona, purpose }: Typed & { cwd: string }): NewAgent => ({
    name: name ?? suggestName(basename(cwd), agents.all()),
    cwd,
    runner,
    model,
    persona,
    purpose,
  })

  const recentDirectories = (): ReadonlyArray<string> => {
    const usedAt = ({ id }: Route): number => routes.setting(id, LAST_ATTACHED_AT) ?? 0
    const all = [
      ...sessions.all().flatMap(({ info }) => (info.managed ? [] : info.cwd)),
      ...routes
        .all()
        .toSorted((left, right) => usedAt(right) - usedAt(left))
        .flatMap(({ id }) => routes.setting(id, LAST_CWD) ?? []),
      ...agents.all().map(({ cwd }) => cwd),
    ]
    return [...new Set(all)].filter(isDirectory).slice(0, OFFERED)
  }

  const offer = Effect.fnUntraced(function* (typed: Typed) {
    const directories = recentDirectories()
    if (!directories[0])
      return yield* refuse(`c3 knows no recent directory yet, so give the path: ${EXAMPLE}`)
    yield* agents.check(complete({ ...typed, cwd: directories[0] }))
    const buttons = directories.map((cwd) => {
      const key = randomId()
      offers.set(key, { ...typed, cwd })
      return [commandButton(`📁 ${shortPath(cwd).slice(-50)}`, `/create --pick ${key}`)]
    })
    for (const key of [...offers.keys()].slice(0, -KEPT_OFFERS)) offers.delete(key)
    return { ...say("Where should the agent work? For another place, send ", code(EXAMPLE)), buttons }
  })

  const bindHere = (route: Route, agent: Agent): Effect.Effect<ReadonlyArray<Piece>> =>
    Effect.as(roster.bind(route.id, agent), ["It answers here: just write."])

  const bindNewTopic = Effect.fnUntraced(function* (here: Route, agent: Agent) {
    const made = yield* Effect.either(roster.newTopic(agent.name, here))
    if (Either.isLeft(made))
      return [`⚠️ It has no topic: ${made.left.message} Use /bind ${agent.name} in one.`]
    const topic = made.right
    if (!topic) return yield* bindHere(here, agent)
    yield* roster.bind(topic.id, agent)
    yield* outbox.post(topic.id, say(bold(agent.name), " answers here: just write."), { priority: "notice" })
    return ["It answers in the topic ", link(topic.name, channels.of(topic).link(topic)), "."]
  })

  const run = Effect.fnUntraced(function* (invocation: Invocation) {
    const { route } = invocation
    const typed = yield* parse(invocation.args)
    const picked = typed.pick === undefined ? undefined : offers.get(typed.pick)
    if (typed.pick !== undefined && !picked) return yield* refuse("That list is too old. Send /create again.")
    const cwd = picked?.cwd ?? typed.cwd
    if (cwd === undefined) return yield* offer(typed)
    const agent = yield* agents.create(complete({ ...(picked ?? typed), cwd }))
    offers.delete(typed.pick ?? "")
    const isFree = !bindings.agentAt(route.id) && !sessions.holder(route.id)
    const where = yield* isFree && (route.kind === "topic" || (route.kind === "dm" && !picked))
      ? bindHere(route, agent)
      : picked
        ? bindNewTopic(route, agent)
        : Effect.succeed(["To talk to it, send ", code(`/bind ${agent.name}`), " here or in a topic."])
    yield* folderTrust.askAhead(agent, (bindings.routesOf(agent.name)[0] ?? route).id)
    return yield* inPlace(
      invocation,
      say("✅ Created ", ...describeAgent(roster.statusOf(agent)), "\n", ...where),
    )
  })

  yield* (yield* Commands).register({
    name: "create",
    synonyms: ["newagent", "create_agent"],
    usage: '[NAME] [PATH] ["PURPOSE"] [--runner R] [--model M]',
    alsoIn: SECTION,
    summary: "Create an agent that c3 runs",
    details: `For example: ${EXAMPLE}\nWith no path it offers recent directories, and makes a topic for the agent.`,
    run,
  })
})
