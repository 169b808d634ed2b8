// Sends a command that names an agent, a team or a task to the machine that has it.
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Message } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { shortcut } from "@c3/core/runtime/Operation"
import { Members } from "@c3/machines/hub/Members"
import { type Locator, Routing } from "@c3/machines/hub/Routing"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { wordsOf } from "@c3/util/Words"
import { Effect } from "effect"
import { jobNumberIn } from "../jobs/Job.ts"
import { flag, parseAddressed } from "../tasks/Grammar.ts"
import { verdict } from "../tasks/Shortcuts.ts"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { placeOf } from "../tasks/TopicAgent.ts"
import { parseRoster } from "../teams/Operations.ts"
import { Inventories, sayWhich } from "./Inventories.ts"

const setOf = (names: string): ReadonlySet<string> => new Set(names.split(" "))

const NUMBER_ALONE = setOf("task diff pr stop kill cost loop_status loop_history")
const NUMBER_FIRST = setOf("merge continue cancel discard bring let_out loop_cancel loop_approve loop_reject")
const VERDICTS = setOf("loop_approve loop_reject")
const LOOP_VIEWS = setOf("loop_status loop_history")
const CHOICES_SHOWN = 8
const AGENT_ALONE = setOf("status queue stop kill new compact restart bind delete audit history loop_status")
const AGENT_FIRST = setOf("model auto always")
const AGENT_ANYWHERE = setOf("cost loop_list")
/** Their first word is an agent's name, or else the start of a text. */
const AGENT_OR_TEXT = setOf("dispatch loop task_setup")
const TEAM_FIRST = setOf("team_dispatch team_status delete_team")
/** These commands' own words, which another machine's agent cannot take over. */
const KEYWORDS = /^(?:on|off|none|all|now|please|default|revoke|today|week|month|\d+|--.*)$/i
const NUMBER = new RegExp(`^(?:${flag("loop-id")}[=\\s]+)?#?(\\d{1,12})(?:\\.\\d+)?(?=[:\\s]|$)`, "i")

type Located = ReturnType<Locator>

const numberIn = (command: string, args: string): number | undefined => {
  const [head, digits] = NUMBER.exec(args) ?? []
  const counts = NUMBER_FIRST.has(command) || (NUMBER_ALONE.has(command) && head === args)
  return digits !== undefined && counts ? Number(digits) : undefined
}

const agentIn = (command: string, args: string): string | undefined => {
  const words = wordsOf(args)
  if (command === "agents") return words[1]
  if (AGENT_ANYWHERE.has(command)) return words.find((it) => !KEYWORDS.test(it))
  const counts = AGENT_FIRST.has(command) || (AGENT_ALONE.has(command) && words.length === 1)
  return counts && !KEYWORDS.test(words[0] ?? "") ? words[0] : undefined
}

export const locateCommands = Effect.gen(function* () {
  const [members, routing, inventories] = yield* Effect.all([Members, Routing, Inventories])
  const [routes, outbox, tasks] = yield* Effect.all([Routes, Outbox, TaskRepo])
  const services = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof placeOf>>>()

  const onlyOne = (name: string, machines: ReadonlyArray<string>): Located =>
    machines.length > 1
      ? refuse(`More than one machine has ${name}. Say which: ${sayWhich(name, machines)}`)
      : Effect.succeed(machines[0])

  /** The topic's own machine wins if it has one of that name. */
  const byName = (given: string, args: string, route: Route, machines: ReadonlyArray<string>): Located => {
    const { name, machine } = inventories.split(given)
    if (machine !== undefined) return Effect.succeed({ machine, args: args.replace(given, () => name) })
    return machines.includes(members.machineOf(route.id))
      ? Effect.succeed(undefined)
      : onlyOne(name, machines)
  }

  const repliesToTask = Effect.fnUntraced(function* (number: number, route: Route, { replyTo }: Message) {
    const sent = replyTo?.id !== undefined && (yield* outbox.findSent(route.channel, route.chat, replyTo.id))
    return !!sent && (yield* tasks.ofPost(sent.id))?.id === number
  })

  /** The topic decides nothing here, since `/merge 6` must never merge the wrong one. */
  const byNumber = Effect.fnUntraced(function* (number: number, route: Route, message: Message) {
    const machines = yield* inventories.withTask(number)
    const isOnOwnPost = message.event?.kind === "tap" || (yield* repliesToTask(number, route, message))
    return isOnOwnPost && machines[0] === members.ownName()
      ? machines[0]
      : yield* onlyOne(`#${number}`, machines)
  })

  /** With no number, a loop command is about the loop that reports in this topic. */
  const byLoopHere = Effect.fnUntraced(function* (command: string, route: Route) {
    const loops = (yield* inventories.openIn(route)).filter((it) =>
      VERDICTS.has(command) ? it.awaitsVerdict : it.isLoop,
    )
    if (new Set(loops.map(({ machine }) => machine)).size <= 1) return loops[0]?.machine
    const choices = loops
      .slice(0, CHOICES_SHOWN)
      .map(({ id, machine }) => `\n/${command} ${id} (on ${machine})`)
    return yield* refuse(`This topic has loops on more than one machine. Say which:${choices.join("")}`)
  })

  /** Where the words could be meant for the topic's own folder, they leave its machine only when they say so. */
  const byFirstWord = Effect.fnUntraced(function* (args: string, route: Route) {
    const given = parseAddressed(args).name
    const { name, machine } = inventories.split(given)
    const [machines, own] = [inventories.withAgent(name), members.machineOf(route.id)]
    const asText = `If it is part of the text, start with @${own}.`
    if (machine !== undefined && !machines.includes(machine))
      return yield* refuse(
        `${machine} has no agent named "${preview(name)}". See /agents @${machine}\n${asText}`,
      )
    if (machine === undefined && machines.length > 0 && !machines.includes(own)) {
      const hasFolder = own !== members.ownName() || (yield* Effect.provide(placeOf(route), services))
      if (hasFolder)
        return yield* refuse(
          `"${name}" is an agent on another machine. For that agent, write ${sayWhich(name, machines)}.\n${asText}`,
        )
    }
    return yield* byName(given, args, route, machines)
  })

  yield* routing.addLocator(
    Effect.fnUntraced(function* ({ name: command }, args, route, message) {
      const number = numberIn(command, args)
      if (number !== undefined) return yield* byNumber(number, route, message)
      // A member's own buttons never come this way, so this one is on a message of the hub's.
      if (message.event?.kind === "tap" || command === "message_agent") return members.ownName()
      const job = command === "unschedule" ? jobNumberIn(args) : undefined
      if (job !== undefined) return yield* onlyOne(`#${job}`, yield* inventories.withJob(job))
      if (VERDICTS.has(command) || (LOOP_VIEWS.has(command) && args === ""))
        return yield* byLoopHere(command, route)
      if (AGENT_OR_TEXT.has(command)) return yield* byFirstWord(args, route)
      if (TEAM_FIRST.has(command)) {
        const { name } = parseAddressed(args)
        return yield* byName(name, args, route, yield* inventories.withTeam(name))
      }
      const agent = command === "create_team" ? parseRoster(args).lead : agentIn(command, args)
      const isTopic = command === "queue" && routes.all().some((it) => sameName(it.name, agent ?? ""))
      return !agent || isTopic ? undefined : yield* byName(agent, args, route, inventories.withAgent(agent))
    }),
  )
})

/** "Approve" in the DM also answers a member's loop that waits there. */
export const verdictShortcut = shortcut(
  Effect.fnUntraced(function* (route, { text }) {
    const inventories = yield* Inventories
    const line = route.kind === "dm" && inventories.isInUse() ? verdict(text.trim(), "?") : undefined
    return line && (yield* inventories.openIn(route)).some((it) => it.awaitsVerdict) ? line : undefined
  }),
)
