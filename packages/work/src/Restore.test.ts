import { openDatabase } from "@c3/core/store/Database"
import { beginRestore } from "@c3/core/store/RestoreRepo"
import { pass } from "@c3/testkit/rigs/CoreBroker"
import { makeJobsBroker } from "@c3/testkit/rigs/JobsBroker"
import { makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { join } from "node:path"
import { jobTables } from "./jobs/JobRepo.ts"
import { taskTables } from "./tasks/TaskRepo.ts"

const databaseOf = ({ folder }, name = "c3.db") =>
  Effect.map(openDatabase(join(folder, name)), ({ run }) => run)
const copyTo = (run, { folder }, name) => run("vacuum into ?", [join(folder, name)])

/** Takes a copy of a table, and gives what puts that back as a restore would. */
const backUp = Effect.fnUntraced(function* (broker, table) {
  const run = yield* databaseOf(broker)
  const columns = table === "tasks" ? "id, agent, state, data" : "*"
  yield* run(`create temp table saved as select ${columns} from ${table}`)
  return Effect.fnUntraced(function* (isOldReadable) {
    yield* copyTo(run, broker, "old.db")
    yield* run(`delete from ${table}`)
    yield* run(`insert into ${table} select * from saved`)
    const restore = yield* beginRestore(
      run,
      isOldReadable ? yield* databaseOf(broker, "old.db") : undefined,
      0,
    )
    yield* (table === "tasks" ? taskTables : jobTables).restore(restore)
    yield* broker.restart
  })
})

it.scoped.each([true, false])(
  "a restore reruns no task (the replaced database is readable: %s)",
  (isReadable) =>
    Effect.gen(function* () {
      const broker = yield* makeTaskBroker()
      const { ask, turn, work, post, list, script } = broker
      yield* ask("/dispatch pear one")
      yield* ask("/loop pear two until file_exists:c.txt")
      const first = yield* turn()
      const restore = yield* backUp(broker, "tasks")
      first.write({ "b.txt": "b\n" })
      yield* first.finish("Done.")
      yield* work({ "c.txt": "c\n" })
      yield* post(/#2 \(pear\) done/)
      yield* ask("/merge 1")
      yield* restore(isReadable)
      if (!isReadable) for (const id of [1, 2]) yield* post(new RegExp(`#${id} .* failed[^]*was restored`))
      const states = isReadable
        ? [
            { state: "done", work: "merged" },
            { state: "done", work: "kept" },
          ]
        : [{ state: "failed" }, { state: "failed" }]
      expect([yield* list(), script.starts]).toMatchObject([states, 2])
    }),
)

it.scoped("after a restore a prompt that ran or was cancelled since needs a tap, and a newer job stays", () =>
  Effect.gen(function* () {
    const broker = yield* makeJobsBroker("2027-01-04T07:00:00Z", { timezone: "UTC" })
    const { command, posts, tap } = broker
    for (const line of ["+1h deploy", "daily 07:30|digest", "daily 09:00|tidy"])
      yield* command(`/schedule ${line}`)
    const restore = yield* backUp(broker, "jobs")
    yield* command("/unschedule 3")
    yield* command("/remind +9h tea")
    yield* pass("3 hours")
    yield* restore(true)
    const cards = posts("It came back with a backup")
    expect(cards.map(({ text }) => /job (\d)/.exec(text)[1])).toEqual(["1", "3"])
    yield* tap(cards[1], "Deny")
    expect(yield* broker.queued()).toEqual(["digest", "deploy"])
    expect(yield* command("/jobs")).toMatch(/1\. deploy[^]*4\. tea[^]*2\. digest[^]*Tue[^]*To cancel/)
    expect(yield* command("/jobs")).not.toContain("tidy")
  }),
)
