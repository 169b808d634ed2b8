import { Store } from "@c3/core/store/Store"
import { Members } from "@c3/machines/hub/Members"
import { Member } from "@c3/machines/member/Member"
import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { makeWorkMachines } from "@c3/testkit/rigs/WorkMachines"
import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { TaskRepo } from "../tasks/TaskRepo.ts"
import { machineWorkRepo } from "./MachineWorkRepo.ts"
import { SendInventory } from "./Wire.ts"

const skipTo = (machine, next) => machineWorkRepo(machine.get(Store)).skipTo(next)

it.scoped("a member's task and loop report where they were asked, and their numbers work in any topic", () =>
  Effect.gen(function* () {
    const { hub, devbox, ask, post } = yield* makeWorkMachines
    expect(yield* ask("/dispatch plum add a page")).toContain("Task #1001 (plum)")
    const turn = yield* devbox.turn("add a page")
    turn.write({ "page.txt": "page\n" })
    yield* turn.finish("Added.")
    const result = yield* post(/#1001 \(plum\) done/)
    expect(result.route).toBe("api")
    expect(yield* ask("/history")).toContain("/history @devbox")
    expect(yield* ask("/task #1001", PLACES.dm)).toContain("Added.")
    expect(yield* ask("/diff 1001", PLACES.web)).toContain("page.txt")
    expect(yield* ask("/pr 1001", PLACES.web)).toMatch(/devbox\n.*remote/)
    expect(yield* ask("/merge 1001 Add a page", PLACES.web)).toContain("Merged")
    expect([devbox.repo.read("page.txt"), hub.repo.read("page.txt")]).toEqual(["page\n", undefined])

    expect(yield* ask("/loop —in-place plum@devbox polish it until manual", PLACES.web)).toContain(
      "Loop #1002",
    )
    yield* (yield* devbox.turn("polish it")).finish("First try.")
    expect(yield* post(/Loop #1002 \(plum\) waiting for you/)).toMatchObject({ route: "web app" })
    expect(yield* ask("/loop_history", PLACES.web)).toContain("First try.")
    expect(yield* ask("/loop_reject more", PLACES.web)).toContain("Rejected try 1")
    expect(yield* ask("/loop_approve 1002.1")).toMatch(/devbox\n⚠️/)
    expect(yield* ask("/stop", PLACES.web)).toContain("#1002 on devbox: /stop 1002")
    yield* devbox.turn("more")
    expect(yield* ask("/stop #1002", PLACES.dm)).toContain("Cancelled Loop #1002")

    yield* ask("/bind plum")
    expect(yield* ask("/dispatch pear@" + hub.get(Members).ownName() + " tidy up")).toContain(
      "Task #1 (pear)",
    )
    yield* hub.turn("tidy up")
    expect(yield* ask("/status")).toMatch(/#1 on .*: \/task 1$/)
    expect(yield* ask("/stop 1")).toContain("Cancelled Task #1 (pear)")
  }),
)

it.scoped("no number is used twice, through restarts and with the link down", () =>
  Effect.gen(function* () {
    const { hub, devbox, addMember, ask, restart } = yield* makeWorkMachines
    const laptop = yield* addMember("laptop", "fig")
    const start = Effect.fnUntraced(function* (machine, agent) {
      const id = /#(\d+)/.exec(yield* machine.cli("dispatch", { agent, goal: "go" }))[1]
      yield* machine.cli("cancel", { id })
      return Number(id)
    })
    yield* devbox.cut
    yield* devbox.restart
    expect([yield* start(devbox, "plum"), yield* start(laptop, "fig"), yield* start(hub, "pear")]).toEqual([
      1001, 2001, 1,
    ])
    yield* hub.restart
    expect(yield* ask("/task 1001")).toContain("devbox has been away")

    yield* skipTo(hub, 950)
    expect([yield* start(hub, "pear"), yield* start(hub, "pear")]).toEqual([950, 3001])
    yield* skipTo(devbox, 1600)
    expect(yield* start(devbox, "plum")).toBe(1600)
    yield* devbox.connect
    yield* restart(hub)
    expect(yield* start(devbox, "plum")).toBe(4001)
    expect(yield* ask("/task 1600")).toContain("Task #1600 (plum)")

    // Skipped numbers do not count towards how many tasks are kept.
    yield* hub.get(Store).sql`update tasks set data = json_remove(data, '$.work', '$.pending')`
    yield* hub.get(TaskRepo).deleteOld
    expect(yield* ask("/task 1")).toContain("Task #1 (pear)")
  }),
)

it.scoped(
  "a member's earlier tasks stay reachable, and a number that two machines have is never guessed",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, ask, post, own } = yield* makeWorkMachines
      yield* ask("/bind plum")
      yield* ask(`/dispatch pear@${own} the hub's`)
      const turn = yield* hub.turn()
      turn.write({ "hub.txt": "hub\n" })
      yield* turn.finish("Done.")
      const result = yield* post(/#1 \(pear\) done/)

      yield* devbox.cut
      yield* devbox.get(Store).sql`delete from sqlite_sequence where name = 'tasks'`
      for (const id of ["1", "2"]) {
        yield* devbox.cli("dispatch", { agent: "plum", goal: "an earlier one" })
        yield* devbox.cli("cancel", { id })
      }
      yield* devbox.connect
      expect(yield* ask("/merge 1")).toContain(`Say which: #1@${own} or #1@devbox`)
      expect(yield* ask("/task #1@devbox")).toContain("an earlier one")
      expect(yield* ask("/task 2", PLACES.web)).toContain("an earlier one")

      expect(
        yield* ask("and more", PLACES.api, { replyTo: { id: result.id, author: "c3", text: "" } }),
      ).toContain("Continuing Task #1 (pear)")
      yield* (yield* hub.turn("and more")).finish("Done.")
      yield* hub.tap(yield* post(/#1 \(pear\) done/), "Merge")
      yield* post("Merged")
      expect(hub.repo.read("hub.txt")).toBe("hub\n")
      expect(yield* hub.cli("dispatch", { agent: "pear", goal: "next" })).toContain("#3 ")
      yield* hub.cli("cancel", { id: "3" })

      const send = (fields) =>
        Effect.isSuccess(
          devbox
            .get(Member)
            .request(
              { ...SendInventory, input: Schema.Any },
              { agents: [], teams: [], jobs: [], numbers: [], open: [], lastNumber: 0, ...fields },
            ),
        )
      expect(yield* Effect.forEach([{}, { agents: ["two\nlines"] }, { lastNumber: 1e15 }], send)).toEqual([
        true,
        false,
        false,
      ])
    }),
)

it.scoped("a plain word in the DM approves a member's loop", () =>
  Effect.gen(function* () {
    const { devbox, ask, post } = yield* makeWorkMachines
    yield* ask("/loop plum polish it until manual", PLACES.dm)
    yield* (yield* devbox.turn()).finish("First try.")
    yield* post("waiting for you")
    expect(yield* ask("/loop_list")).toContain("/loop_list @devbox")
    expect(yield* ask("Approve.", PLACES.dm)).toContain("Approved Loop #1001")
  }),
)
