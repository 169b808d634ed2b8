import { seeded } from "@c3/testkit/Fuzz"
import { Effect, FastCheck as fc } from "effect"
import { expect, it } from "vitest"
import { Commands } from "../runtime/Commands.ts"

const SEEDED = seeded(9, 300)
const NAMES = { stop: "stop", interrupt: "stop", new_agent: "new_agent", new: "new" }
const commands = Effect.runSync(Effect.provide(Commands, Commands.layer))
Effect.runSync(
  commands.register({ name: "stop", synonyms: ["interrupt"] }, { name: "new_agent" }, { name: "new" }),
)

const name = fc.constantFrom(...Object.keys(NAMES))
const text = fc.string({ unit: "grapheme" })
const gap = fc.constantFrom(" ", "\t", "\n", "\r\n", "\u00A0")

it("finds a command in any letter case and with any dash, and keeps its arguments as typed", () =>
  fc.assert(
    fc.property(
      name.chain((it) => fc.tuple(fc.constant(it), fc.mixedCase(fc.constant(it)))),
      fc.constantFrom("_", "-", "‐", "‑", "–", "—"),
      fc.constantFrom("", " ", "\n", "\uFEFF"),
      gap,
      text,
      ([known, cased], dash, lead, space, args) => {
        const parsed = commands.parse(`${lead}/${cased.replace("_", dash)}${space}${args}`)
        expect([parsed?.command.name, parsed?.args]).toEqual([NAMES[known], args.trim()])
      },
    ),
    SEEDED,
  ))

it("leaves a path, a longer word and a command in mid-sentence to the session", () =>
  fc.assert(
    fc.property(name, fc.stringMatching(/^[a-zé0-9/.:]{1,8}$/), gap, (known, word, space) => {
      // Phones turn a double space into a full stop.
      fc.pre(!/^\.+$/.test(word))
      expect(commands.parse(`/${known}${word}`)).toBeUndefined()
      expect(commands.parse(`${word}${space}/${known}`.replace(/^\//, "."))).toBeUndefined()
    }),
    SEEDED,
  ))

it.each(["/stop.", "/stop!", "/stop?!"])("reads %s as the command", (line) =>
  expect(commands.parse(line)).toMatchObject({ command: { name: "stop" }, args: "" }),
)
