// `/memory`: notes that an agent is told in each of its conversations. Only an operator writes them.
import { bold, code, say } from "@c3/core/ports/Content"
import { Hooks } from "@c3/core/runtime/Hooks"
import { chatCommand } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect } from "effect"
import { NoteRepo } from "../repos/NoteRepo.ts"
import { agentFor } from "./Target.ts"

/** Every session is given all of them, so they are kept small. */
const MAX_CHARACTERS = 8000

export const memory = chatCommand({
  name: "memory",
  usage: "[TEXT|forget NUMBER]",
  section: "agents",
  summary: "List, add or remove the notes that the agent always knows",
  details: "They hold from the next turn, in all of its conversations and tasks.",
  run: Effect.fnUntraced(function* ({ route, args }) {
    const [{ name }, repo] = yield* Effect.all([agentFor(route), NoteRepo])
    const [forgetting, which = "0"] = /^forget(?:\s+#?(\d+|all))?$/.exec(args.toLowerCase()) ?? []
    if (forgetting) {
      const gone = yield* repo.remove(name, which === "all" ? which : Number(which))
      if (gone.length === 0) return yield* refuse(`${name} has no such note. /memory lists them.`)
    } else if (args !== "") {
      if ((yield* repo.list(name)).reduce((sum, { text }) => sum + text.length, args.length) > MAX_CHARACTERS)
        return yield* refuse(
          `An agent's notes hold ${count(MAX_CHARACTERS, "character")} in all. Shorten this one, or make room with /memory forget NUMBER.`,
        )
      yield* repo.add(name, args)
    }
    if (args !== "") yield* (yield* Hooks).emit("personaChanged", { agent: name })
    const notes = (yield* repo.list(name)).map(({ id, text }) => `\n${id}. ${text}`)
    return notes.length === 0
      ? say(bold(name), " has no notes. To add one: ", code("/memory TEXT"))
      : say(bold(name), " remembers:", ...notes, "\n\nTo remove one: ", code("/memory forget NUMBER"))
  }),
})
