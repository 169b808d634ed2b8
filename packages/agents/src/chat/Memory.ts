import { bold, code, say } from "@c3/core/ports/Content"
import { Commands, type Invocation } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect } from "effect"
import type { Agent } from "../Api.ts"
import { Managed } from "../Managed.ts"
import { makeChatHelpers, SECTION } from "./Helpers.ts"

/** Every session is given all of them, so they are kept small. */
const MAX_CHARACTERS = 8000

/** `/memory`: notes that an agent is told in each of its conversations. Only an operator writes them. */
export const registerMemory = Effect.gen(function* () {
  const { sql } = yield* Store
  const hooks = yield* Hooks
  const { target } = yield* makeChatHelpers

  const notesOf = ({ name }: Agent) =>
    sql<{ id: number; text: string }>`select id, text from agent_notes where agent = ${name} order by id`

  yield* (yield* Managed).addPersona((agent) =>
    Effect.map(notesOf(agent), (notes) =>
      notes.length > 0
        ? ["The user has asked you to remember:", ...notes.map(({ text }) => text)].join("\n- ")
        : undefined,
    ),
  )

  const add = Effect.fnUntraced(function* (agent: Agent, text: string) {
    const size = (yield* notesOf(agent)).reduce((sum, note) => sum + note.text.length, text.length)
    if (size > MAX_CHARACTERS)
      return yield* refuse(
        `An agent's notes hold ${count(MAX_CHARACTERS, "character")} in all. Shorten this one, or make room with /memory forget NUMBER.`,
      )
    yield* sql`insert into agent_notes (agent, text) values (${agent.name}, ${text})`
  })

  const forget = Effect.fnUntraced(function* ({ name }: Agent, which: string) {
    const id = which.toLowerCase() === "all" ? "all" : Number(which)
    const gone =
      yield* sql`delete from agent_notes where agent = ${name} and ${id} in ('all', id) returning 1`
    if (gone.length === 0) return yield* refuse(`${name} has no such note. /memory lists them.`)
  })

  const run = Effect.fnUntraced(function* ({ route, args }: Invocation) {
    const agent = yield* target(route)
    const [forgetting, which = "0"] = /^forget(?:\s+#?(\d+|all))?$/i.exec(args) ?? []
    if (args !== "") {
      yield* forgetting ? forget(agent, which) : add(agent, args)
      yield* hooks.emit("personaChanged", { agent: agent.name })
    }
    const notes = yield* notesOf(agent)
    if (notes.length === 0) return say(bold(agent.name), " has no notes. To add one: ", code("/memory TEXT"))
    return say(
      bold(agent.name),
      " remembers:",
      ...notes.map(({ id, text }) => `\n${id}. ${text}`),
      "\n\nTo remove one: ",
      code("/memory forget NUMBER"),
    )
  })

  yield* (yield* Commands).register({
    name: "memory",
    usage: "[TEXT|forget NUMBER]",
    section: SECTION,
    summary: "List, add or remove the notes that the agent always knows",
    details: "They hold from the next turn, in all of its conversations and tasks.",
    run,
  })
})
