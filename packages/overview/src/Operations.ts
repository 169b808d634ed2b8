// What the overview's buttons and forms do.
import { Agents, suggestName } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { FolderTrust } from "@c3/agents/FolderTrust"
import { bindAgent } from "@c3/agents/operations/Bind"
import { recentFolders } from "@c3/agents/RecentFolders"
import { Runners } from "@c3/agents/Runners"
import { answerCard } from "@c3/core/inbound/CardInput"
import { Channels } from "@c3/core/outbound/Channels"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { operation } from "@c3/core/runtime/Operation"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Sessions } from "@c3/core/sessions/Sessions"
import { terminalsOf } from "@c3/core/sessions/Terminals"
import { Store } from "@c3/core/store/Store"
import { attachTerminal, attachToProject } from "@c3/core/turns/ChatAttach"
import { shortPath } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { zoneNamed } from "@c3/util/Zone"
import { CHANNEL, OPERATOR } from "@c3/webchat/Settings"
import { JobId } from "@c3/work/jobs/Job"
import { Jobs } from "@c3/work/jobs/Jobs"
import { TaskId } from "@c3/work/tasks/Task"
import { newTask } from "@c3/work/tasks/TaskRequest"
import { Tasks } from "@c3/work/tasks/Tasks"
import { Effect } from "effect"
import { basename } from "node:path"
import {
  AgentChoices,
  AnswerCard,
  ApproveLoop,
  AttachTerminal,
  CancelJob,
  CancelTask,
  CreateAgent,
  SetZone,
  StartTask,
} from "./Api.ts"
import { conversationOf, conversations, findConversation, home, opened, PageChannel } from "./Places.ts"

const FOLDERS_OFFERED = 6

const answer = operation({
  ...AnswerCard,
  run: Effect.fnUntraced(function* ({ card, step, answer: given }) {
    const [store, prompts] = yield* Effect.all([Store, Prompts])
    yield* store.requireDisk
    yield* store.transaction(
      Effect.gen(function* () {
        const prompt = yield* prompts.find(card)
        if (prompt?.state === "open" && prompt.draft.answers.length !== step)
          return yield* refuse("That question has been answered. Read the next one.")
        yield* answerCard(card, given, OPERATOR)
      }),
    )
    return {}
  }),
}).web()

const attach = operation({
  ...AttachTerminal,
  run: Effect.fnUntraced(function* ({ terminal, leaves = null, conversation }) {
    const session = terminalsOf(yield* Sessions).find(({ key }) => key === terminal)?.session
    if (!session) return yield* refuse("That terminal has closed.")
    const [routes, page] = yield* Effect.all([Routes, PageChannel])
    // A hub is not shown the topics from before its member joined.
    const isHidden = page !== CHANNEL && session.route !== null && routes.get(session.route).channel !== page
    if ((isHidden ? null : session.route) !== leaves)
      return yield* refuse("That terminal has moved meanwhile, so nothing changed.")
    if (conversation === undefined) {
      // As a topic it stands for its own group alone, and a member's one channel has Telegram's groups too.
      const { route } = yield* attachToProject(session, { ...(yield* home), kind: "topic" })
      return yield* opened(route)
    }
    const route = yield* findConversation(conversation)
    yield* attachTerminal(session, route)
    return yield* opened(route)
  }),
}).web()

const choices = operation({
  ...AgentChoices,
  run: Effect.fnUntraced(function* () {
    const runners = yield* Runners
    const usual = yield* runners.choose(undefined)
    const installed = (yield* runners.installed).toSorted(
      (left, right) => Number(right.name === usual.name) - Number(left.name === usual.name),
    )
    return {
      folders: (yield* recentFolders(FOLDERS_OFFERED)).map(({ path }) => shortPath(path)),
      runners: installed.map(({ name, label }) => ({ name, label })),
    }
  }),
}).web()

/** The conversation with its name if nothing answers there, or else a new one. */
const conversationFor = Effect.fnUntraced(function* (agent: string) {
  const [routes, bindings, sessions, machines] = yield* Effect.all([
    Routes,
    Bindings,
    Sessions,
    OtherMachines,
  ])
  const [all, entrance] = [yield* conversations, yield* home]
  for (let number = 1; ; number++) {
    const name = number === 1 ? agent : `${agent} ${number}`
    const known = all.find((it) => sameName(it.name, name))
    if (!known)
      return yield* routes.ensure(yield* (yield* Channels).of(entrance).createTopic(entrance.chat, name))
    const isFreeHere = !bindings.agentAt(known.id) && !sessions.holder(known.id)
    if (isFreeHere && (yield* Effect.isSuccess(machines.acquire(known.id, true)))) return known
  }
})

const create = operation({
  ...CreateAgent,
  run: Effect.fnUntraced(function* ({ folder, name, runner, purpose, conversation }) {
    const agents = yield* Agents
    const wanted = conversation === undefined ? undefined : yield* findConversation(conversation)
    if (wanted) yield* (yield* OtherMachines).acquire(wanted.id)
    const agent = yield* agents.create({
      name: name || suggestName(basename(folder), agents.all()),
      cwd: folder,
      runner,
      purpose: purpose || undefined,
    })
    const route = wanted ?? (yield* conversationFor(agent.name))
    yield* bindAgent(route.id, agent)
    yield* (yield* FolderTrust).askAhead(agent, route.id)
    return yield* opened(route)
  }),
}).web()

const start = operation({
  ...StartTask,
  run: Effect.fnUntraced(function* (request) {
    if (request.goal.trim() === "") return yield* refuse("Say what to do.")
    const { id } = yield* conversationOf((yield* (yield* Agents).get(request.agent)).name)
    const { text } = yield* (yield* Tasks).submit(yield* newTask(request, { route: id }))
    return { note: text }
  }),
}).web()

const cancel = operation({
  ...CancelTask,
  run: Effect.fnUntraced(function* ({ task, version }) {
    return { note: yield* (yield* Tasks).cancel(TaskId.make(task), { shown: version }) }
  }),
}).web()

const approve = operation({
  ...ApproveLoop,
  run: Effect.fnUntraced(function* ({ task, version }) {
    return { note: yield* (yield* Tasks).approve(TaskId.make(task), { shown: version }) }
  }),
}).web()

const unschedule = operation({
  ...CancelJob,
  run: ({ job }) =>
    Effect.as(
      Effect.flatMap(Jobs, (jobs) => jobs.remove(JobId.make(job), () => true)),
      {},
    ),
}).web()

const setZone = operation({
  ...SetZone,
  run: Effect.fnUntraced(function* ({ zone }) {
    const known = zoneNamed(zone) ?? (yield* refuse("c3 does not know this device's time zone."))
    yield* (yield* Config).update(() => [[["timezone"], known]])
    return {}
  }),
}).web()

export const overviewOperations = [
  answer,
  attach,
  choices,
  create,
  start,
  cancel,
  approve,
  unschedule,
  setZone,
]
