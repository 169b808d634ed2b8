// The saved profiles of agents, and the checks on what they may hold.
import { Hooks } from "@c3/core/runtime/Hooks"
import { expandHome, isDirectory } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { foldName, preview } from "@c3/util/Text"
import { Context, Effect, Layer } from "effect"
import { realpathSync } from "node:fs"
import { isAbsolute } from "node:path"
import type { Agent } from "./Api.ts"
import { makeAgentRepo } from "./repos/AgentRepo.ts"
import { Runners } from "./Runners.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    readonly agentCreated: { readonly agent: Agent }
    readonly agentChanged: { readonly before: Agent; readonly agent: Agent }
    readonly agentDeleted: { readonly agent: Agent }
  }
}

export type { Agent }

type Editable = Omit<Agent, "name" | "runner">
type AgentChange = { readonly [Key in keyof Editable]?: Editable[Key] | undefined }
type NewAgent = AgentChange & Pick<Agent, "name" | "cwd"> & { readonly runner?: string | undefined }

const MAX_NAME_BYTES = 32
const MAX_TEXT = 8000

export const checkName = (given: string): Effect.Effect<string, Refusal> => {
  const name = foldName(given)
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*$/u.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES
    ? Effect.succeed(name)
    : refuse(
        `"${preview(given)}" cannot name an agent. Use up to ${MAX_NAME_BYTES} letters, digits, - or _, such as backend.`,
      )
}

/** A free name that resembles a folder's. */
export const suggestName = (folder: string, taken: ReadonlyArray<Agent>): string => {
  const letters = Array.from(
    foldName(folder)
      .replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")
      .replace(/^[-\p{M}]+|-$/gu, ""),
  )
  while (Buffer.byteLength(letters.join("")) > MAX_NAME_BYTES - 4) letters.pop()
  const base = letters.join("") || "agent"
  for (let serial = 1; ; serial++) {
    const name = serial === 1 ? base : `${base}-${serial}`
    if (!taken.some((it) => it.name === name)) return name
  }
}

const checkDirectory = (given: string): Effect.Effect<string, Refusal> => {
  const path = expandHome(given.trim())
  if (!isAbsolute(path)) return refuse(`"${preview(given)}" is not a full path. Start it with / or ~/.`)
  return isDirectory(path)
    ? Effect.succeed(realpathSync.native(path))
    : refuse(`${preview(path, 200)} is not a directory on this machine.`)
}

const checkModelName = (model: string): Effect.Effect<string | null, Refusal> => {
  if (/^(default)?$/i.test(model)) return Effect.succeed(null)
  // It ends up among a program's arguments.
  return /^\w[\w.:/@[\]-]{0,199}$/.test(model)
    ? Effect.succeed(/^\p{L}+$/u.test(model) ? foldName(model) : model)
    : refuse(`"${preview(model)}" is not a model's name. Give one word, such as sonnet.`)
}

const checkEffort = (given: string): Effect.Effect<string | null, Refusal> => {
  const effort = foldName(given)
  if (/^(default)?$/.test(effort)) return Effect.succeed(null)
  return /^[a-z][a-z-]{0,19}$/.test(effort)
    ? Effect.succeed(effort)
    : refuse(`"${preview(given)}" is not a level of effort. Give one word, such as high.`)
}

const checkText = (text: string | null): Effect.Effect<string | null, Refusal> =>
  text && text.length > MAX_TEXT
    ? refuse(`A purpose or persona has at most ${MAX_TEXT} characters.`)
    : Effect.succeed(text?.trim() || null)

/** Returns the given fields as they would be saved. */
const checkFields = Effect.fnUntraced(function* (change: AgentChange) {
  const { cwd, model, effort, purpose, persona, auto } = change
  return {
    ...(cwd !== undefined && { cwd: yield* checkDirectory(cwd) }),
    ...(model !== undefined && { model: yield* checkModelName(model?.trim() ?? "") }),
    ...(effort !== undefined && { effort: yield* checkEffort(effort ?? "") }),
    ...(purpose !== undefined && { purpose: yield* checkText(purpose) }),
    ...(persona !== undefined && { persona: yield* checkText(persona) }),
    ...(auto !== undefined && { auto }),
  }
})

const make = Effect.gen(function* () {
  const repo = yield* makeAgentRepo
  const hooks = yield* Hooks
  const runners = yield* Runners
  const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const objections: Array<(agent: Agent) => Effect.Effect<void, Refusal>> = []
  const byName = new Map((yield* repo.all).map((agent) => [agent.name, agent]))

  const all = (): ReadonlyArray<Agent> =>
    [...byName.values()].sort((left, right) => left.name.localeCompare(right.name))
  const find = (name: string): Agent | undefined => byName.get(foldName(name))

  const get = Effect.fnUntraced(function* (name: string) {
    const names = all().map((it) => it.name)
    const hint =
      names.length > 0
        ? `There are: ${names.slice(0, 20).join(", ")}.`
        : 'Create one with: /create backend ~/projects/api "API development"'
    return find(name) ?? (yield* refuse(`No agent is named "${preview(name)}". ${hint}`))
  })

  const save = (agent: Agent): Effect.Effect<Agent> =>
    Effect.uninterruptible(Effect.map(repo.save(agent), () => (byName.set(agent.name, agent), agent)))

  const checkNew = Effect.fnUntraced(function* (given: NewAgent): Effect.fn.Return<Agent, Refusal> {
    const name = yield* checkName(given.name)
    if (byName.has(name)) return yield* refuse(`An agent is already named ${name}. Choose another name.`)
    const {
      cwd = given.cwd,
      model = null,
      effort = null,
      purpose = null,
      persona = null,
    } = yield* checkFields(given)
    const runner = (yield* runners.choose(given.runner)).name
    return { name, cwd, runner, model, effort, purpose, persona, auto: false }
  })

  // Only the two checks ask the host about a model. They take no lock, so that a slow host never holds up /auto off.
  return {
    /** Sorted by name. */
    all,
    find,
    /** The refusal lists the agents, or shows how to create one. */
    get,
    /** Returns what `create` would save. */
    check: (given: NewAgent) => Effect.tap(checkNew(given), runners.checkModel),
    create: (given: NewAgent) =>
      checkNew(given).pipe(
        Effect.flatMap(save),
        Effect.tap((agent) => hooks.emit("agentCreated", { agent })),
        exclusively,
      ),
    /** Returns the fields that `update` would save. */
    checkChange: (agent: Agent, change: AgentChange) =>
      Effect.tap(checkFields(change), ({ model = null }) => runners.checkModel({ ...agent, model })),
    update: Effect.fnUntraced(function* (name: string, change: AgentChange) {
      const before = yield* get(name)
      const agent = yield* save({ ...before, ...(yield* checkFields(change)) })
      yield* hooks.emit("agentChanged", { before, agent })
      return agent
    }, exclusively),
    remove: Effect.fnUntraced(function* (name: string) {
      const agent = yield* get(name)
      for (const objection of objections) yield* objection(agent)
      yield* repo.remove(agent.name)
      byName.delete(agent.name)
      yield* hooks.emit("agentDeleted", { agent })
    }, exclusively),
    /** Lets a package refuse the deletion of an agent that it still needs. */
    beforeRemove: (objection: (typeof objections)[number]) =>
      Effect.sync(() => void objections.push(objection)),
  }
})

/** Names match in any letter case. Reads come from memory; never write inside a transaction. */
export class Agents extends Context.Tag("c3/agents/Agents")<Agents, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Agents, make)
}
