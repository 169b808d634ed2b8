// The saved profiles of agents, and the checks on what they may hold.
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { expandHome, isDirectory } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Context, Duration, Effect, Layer } from "effect"
import { realpathSync } from "node:fs"
import { isAbsolute } from "node:path"
import type { Agent, NewAgent } from "./Api.ts"
import { Runners } from "./Runners.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    readonly agentChanged: { readonly before: Agent; readonly agent: Agent }
    readonly agentDeleted: { readonly agent: Agent }
  }
}

export type { Agent }

export type AgentChange = Partial<Omit<Agent, "name" | "runner">>

export const MAX_NAME_BYTES = 32
const MAX_TEXT = 8000
const MODEL_LIST_WAIT = Duration.seconds(20)
const MODELS_SHOWN = 20

export const foldName = (name: string): string =>
  name
    .normalize("NFKC")
    .trim()
    .replace(/^@/, "")
    .replace(/[‐‑–—]/g, "-")
    .toLowerCase()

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

const checkFields = Effect.fnUntraced(function* (agent: Agent) {
  const model = agent.model?.trim() || null
  // It ends up among a program's arguments.
  if (model !== null && !/^\w[\w.:/@[\]-]{0,199}$/.test(model))
    return yield* refuse(`"${preview(model)}" is not a model's name. Give one word, such as sonnet.`)
  if ([agent.purpose, agent.persona].some((text) => text !== null && text.length > MAX_TEXT))
    return yield* refuse(`A purpose or persona has at most ${MAX_TEXT} characters.`)
  return {
    ...agent,
    model:
      model === null || /^default$/i.test(model) ? null : /^\p{L}+$/u.test(model) ? foldName(model) : model,
    purpose: agent.purpose?.trim() || null,
    persona: agent.persona?.trim() || null,
  }
})

/** The profiles. Names match in any letter case. Reads come from memory; never write inside a transaction. */
export class Agents extends Context.Tag("c3/agents/Agents")<
  Agents,
  {
    /** By name. */
    readonly all: () => ReadonlyArray<Agent>
    readonly find: (name: string) => Agent | undefined
    /** The refusal lists the agents, or shows how to create one. */
    readonly get: (name: string) => Effect.Effect<Agent, Refusal>
    /** What `create` would save. */
    readonly check: (agent: NewAgent) => Effect.Effect<Agent, Refusal>
    readonly create: (agent: NewAgent) => Effect.Effect<Agent, Refusal>
    readonly update: (name: string, change: AgentChange) => Effect.Effect<Agent, Refusal>
    readonly remove: (name: string) => Effect.Effect<Agent, Refusal>
    /** Lets a package refuse the deletion of an agent that it still needs. */
    readonly beforeRemove: (check: (agent: Agent) => Effect.Effect<void, Refusal>) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    Agents,
    Effect.gen(function* () {
      const { sql } = yield* Store
      const hooks = yield* Hooks
      const runners = yield* Runners
      const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)
      const objections: Array<(agent: Agent) => Effect.Effect<void, Refusal>> = []
      const rows = yield* sql<Omit<Agent, "auto"> & { auto: number }>`select * from agents`
      const byName = new Map<string, Agent>(rows.map((row) => [row.name, { ...row, auto: row.auto === 1 }]))

      const all = (): ReadonlyArray<Agent> =>
        [...byName.values()].sort((left, right) => left.name.localeCompare(right.name))

      const get = Effect.fnUntraced(function* (name: string) {
        const hint =
          byName.size > 0
            ? `There are: ${all()
                .slice(0, 20)
                .map((it) => it.name)
                .join(", ")}.`
            : 'Create one with: /create backend ~/projects/api "API development"'
        return byName.get(foldName(name)) ?? (yield* refuse(`No agent is named "${preview(name)}". ${hint}`))
      })

      /** Asking a host takes seconds, so a name that it has taken is not asked about again. */
      const knownModels = new Set<string>()

      /** A host that cannot list its models is left to refuse the name itself. */
      const checkModel = Effect.fnUntraced(function* ({ runner: name, cwd, model }: Agent) {
        const runner = runners.find(name)
        if (model === null || !runner?.models || knownModels.has(`${name} ${model}`)) return
        const models = yield* runners.program(runner, cwd).pipe(
          Effect.flatMap((program) => runner.models?.(program) ?? Effect.succeed(undefined)),
          Effect.scoped,
          Effect.timeout(MODEL_LIST_WAIT),
          Effect.orElseSucceed(() => undefined),
        )
        if (!models) return
        if (models.accepts(model)) return void knownModels.add(`${name} ${model}`)
        const names = new Set(["default", ...models.listed.slice(0, MODELS_SHOWN).map(({ id }) => id)])
        return yield* refuse(
          `${runner.label} has no model "${model}". Choose from: ${[...names].join(", ")}.`,
        )
      })

      const save = Effect.fnUntraced(function* (agent: Agent) {
        const { name, cwd, runner, model, purpose, persona, auto } = agent
        yield* sql`
          insert into agents values (${name}, ${cwd}, ${runner}, ${model}, ${purpose}, ${persona}, ${auto ? 1 : 0})
          on conflict do update set cwd = excluded.cwd, model = excluded.model, purpose = excluded.purpose,
            persona = excluded.persona, auto = excluded.auto`
        byName.set(name, agent)
        return agent
      }, Effect.uninterruptible)

      const checkNew = Effect.fnUntraced(function* (given: NewAgent) {
        const name = yield* checkName(given.name)
        if (byName.has(name)) return yield* refuse(`An agent is already named ${name}. Choose another name.`)
        return yield* checkFields({
          name,
          cwd: yield* checkDirectory(given.cwd),
          runner: (yield* runners.choose(given.runner)).name,
          model: given.model ?? null,
          purpose: given.purpose ?? null,
          persona: given.persona ?? null,
          auto: false,
        })
      })

      const check = (given: NewAgent): Effect.Effect<Agent, Refusal> =>
        Effect.tap(checkNew(given), checkModel)

      const apply = Effect.fnUntraced(function* (name: string, change: AgentChange) {
        const before = yield* get(name)
        const cwd = change.cwd === undefined ? before.cwd : yield* checkDirectory(change.cwd)
        const agent = yield* save(yield* checkFields({ ...before, ...change, cwd }))
        yield* hooks.emit("agentChanged", { before, agent })
        return agent
      }, exclusively)

      // The model is checked before the lock is taken, so that a slow host never holds up /auto off.
      return Agents.of({
        all,
        find: (name) => byName.get(foldName(name)),
        get,
        check,
        create: (given) => Effect.zipRight(check(given), exclusively(Effect.flatMap(checkNew(given), save))),
        update: Effect.fnUntraced(function* (name, change) {
          if (change.model)
            yield* checkModel(yield* checkFields({ ...(yield* get(name)), model: change.model }))
          return yield* apply(name, change)
        }),
        remove: Effect.fnUntraced(function* (name) {
          const agent = yield* get(name)
          for (const objection of objections) yield* objection(agent)
          yield* sql`delete from agents where name = ${agent.name}`
          byName.delete(agent.name)
          yield* hooks.emit("agentDeleted", { agent })
          return agent
        }, exclusively),
        beforeRemove: (objection) => Effect.sync(() => void objections.push(objection)),
      })
    }),
  )
}
