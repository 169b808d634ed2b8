// Every chat command of a broker with agents, tasks and jobs, with arguments that nobody planned for.
import { Commands } from "@c3/core/runtime/Commands"
import { seeded } from "@c3/testkit/Fuzz"
import { makeAwayBroker } from "@c3/testkit/rigs/AwayBroker"
import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { jobs } from "@c3/work/jobs/Feature"
import { messaging } from "@c3/work/messaging/Feature"
import { expect, it } from "@effect/vitest"
import { Effect, FastCheck as fc, Logger, LogLevel } from "effect"

/** None names a real folder or a command to run. */
const WORDS = [
  ..."pear api web dm all on off to in at until max every daily tomorrow list cancel pause 0 1 #1 -1 1.5 1-2 2-1 1e9 99999999999999999999 ٣ NaN Infinity".split(
    " ",
  ),
  ..."$5 $0 5m +0m 9am 25:61 31st 999999999d * */0 -- — --max --max= --model --runner --all -x | , : = ' \" “ ” \\ ( [ % 😀 \0 \uD83D \u202E __proto__ constructor toString".split(
    " ",
  ),
  "é".repeat(3000),
]
const args = fc
  .array(fc.tuple(fc.constantFrom(...WORDS), fc.constantFrom(" ", " ", " ", "\n", "")), { maxLength: 4 })
  .map((words) => words.flat().join(""))

it.scoped(
  "no arguments crash a command, or leave a programmer's word in its answer",
  () => {
    const errors = []
    const logger = Logger.make(
      ({ logLevel, message }) => logLevel === LogLevel.Error && errors.push(String(message).slice(0, 300)),
    )
    return Effect.gen(function* () {
      const { get, say, command, channel, script, project, terminal } = yield* makeAwayBroker({}, [
        messaging,
        jobs,
      ])
      script.answer = "Done."
      yield* command(`/create pear ${project}`)
      yield* (yield* terminal("one", project)).attach("web")
      const names = get(Commands)
        .all()
        .map(({ name }) => name)
        .filter((name) => name !== "restart")
      expect(names.length).toBeGreaterThan(30)
      const cases = fc.tuple(fc.constantFrom(...names), args, fc.constantFrom(...Object.values(PLACES)))
      const faults = []
      for (const [name, words, place] of fc.sample(cases, seeded(1, 400))) {
        const before = channel.posts.length
        yield* say(`/${name} ${words}`, { place })
        const odd = channel.posts
          .slice(before)
          .map(({ text }) => text)
          .filter((text) =>
            /undefined|\[object |native code|Invalid (Date|time)|NaN[a-z%]|\$NaN/.test(
              text.replace(/NaN/g, (it) => (words.includes(it) ? "" : it)),
            ),
          )
        for (const fault of [...errors.splice(0), ...odd])
          faults.push(`/${name} ${JSON.stringify(words.slice(0, 80))}: ${fault.slice(0, 200)}`)
      }
      expect(faults).toEqual([])
      expect(yield* command("/status")).toContain("api")
    }).pipe(Effect.provide(Logger.replace(Logger.defaultLogger, logger)))
  },
  300_000,
)
