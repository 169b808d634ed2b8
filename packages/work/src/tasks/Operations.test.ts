import { Outbox } from "@c3/core/outbound/Outbox"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { OPERATOR, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { labels, makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"

const replyTo = { author: "CI", text: "TypeError: pears" }
const photo = (name) => [{ kind: "photo", fileId: name, path: `/downloads/${name}.jpg` }]

it.scoped(
  "a loop, a team's part, a follow-up and a DM phrase get the quote and the files, which are kept",
  () =>
    Effect.gen(function* () {
      const broker = yield* makeTaskBroker()
      const { ask, say, turn, work, post, tap, addAgent, get } = broker
      const pointing = (name) => ({ replyTo, attachments: photo(name) })
      yield* ask("/loop pear fix this until manual", PLACES.api, pointing("loop"))
      expect((yield* work()).told).toMatch(/fix this\n\n<c3-quote[^]*TypeError[^]*loop\.jpg/)
      const { id, text } = yield* post(/waiting for you/)
      yield* ask("", PLACES.api, { replyTo: { id, author: "c3", text }, attachments: photo("feedback") })
      expect((yield* work()).told).toMatch(/rejected it[^]*feedback\.jpg/)
      yield* post(/Try 2 is ready/)

      yield* say("dispatch pear look", { place: PLACES.dm, ...pointing("phrase") })
      yield* tap(yield* post(/Start this task\?[^]*TypeError[^]*phrase\.jpg/), "Allow", OPERATOR, 1)
      expect((yield* work()).told).toContain("phrase.jpg")
      yield* post(/#2 \(pear\) done/)
      yield* ask("/continue 2 and this", PLACES.api, pointing("note"))
      expect((yield* work()).told).toMatch(/and this[^]*TypeError[^]*note\.jpg/)

      yield* addAgent("plum")
      yield* ask("/create-team crew --lead pear --members plum")
      yield* ask("/team-dispatch crew build", PLACES.api, pointing("team"))
      yield* work({}, '[{"agent": "plum", "task": "all of it"}]')
      expect((yield* turn(/all of it/)).told).toMatch(/TypeError[^]*team\.jpg/)

      const kept = new Set()
      yield* get(Hooks).emit("downloadsSweeping", { keep: (path) => kept.add(path) })
      expect(kept).toEqual(
        new Set(["loop", "feedback", "phrase", "note", "team"].map((name) => photo(name)[0].path)),
      )
    }),
)

it.scoped("/stop stops the one task here, and otherwise offers each", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker()
    const { ask, say, turn, post, tap, addAgent, channel } = broker
    yield* addAgent("plum")
    yield* ask("/dispatch pear one")
    yield* ask("/loop plum two until manual")
    const sessions = yield* Effect.all([turn(/one$/), turn(/two/)])
    expect(yield* ask("/stop", PLACES.web)).toContain("No session is attached")
    expect(yield* ask("/stop")).toMatch(/Still running here:\n.*#1.*\n.*#2/)
    yield* tap(channel.posts.at(-1), "Cancel #2")
    yield* post(/#2 \(plum\) cancelled/)

    const desk = yield* broker.session("desk")
    yield* desk.attach("api")
    const question = yield* say("a question")
    yield* say("a better question", { id: question.id, edited: true })
    yield* desk.finishTurn("", { outcome: "interrupted" })
    yield* say("/stop")
    yield* desk.finishTurn("", { outcome: "interrupted" })
    expect(labels(yield* post(/Still running here:\n.*#1[^#]*$/))).toEqual(["Cancel #1"])
    expect([desk.controls, sessions[0].open]).toEqual([["interrupt", "interrupt"], true])

    yield* say("/stop")
    expect(labels(yield* post(/#1 \(pear\) cancelled[^]*You stopped it/))).toContain("Continue")
    expect([desk.controls.length, sessions[0].open]).toEqual([2, false])
  }),
)

it.scoped("a stop reaction on a task's progress message cancels the task", () =>
  Effect.gen(function* () {
    const { ask, turn, post, accept, channel } = yield* makeTaskBroker()
    channel.progress = {
      delay: () => Effect.succeed(0),
      show: () => Effect.succeed(900),
      remove: () => Effect.void,
    }
    yield* ask("/dispatch pear one")
    const session = yield* turn()
    yield* session.report({ _tag: "TextStreamed", delta: "Looking" })
    yield* pass("10 seconds")
    const event = { kind: "reaction", added: ["👎"], removed: [] }
    yield* accept({
      kind: "event",
      channel: "fake",
      chat: PLACES.api.chat,
      messageId: 900,
      sender: OPERATOR,
      event,
    })
    expect(labels(yield* post(/#1 \(pear\) cancelled/))).toContain("Continue")
    expect(session.open).toBe(false)
  }),
)

it.scoped("a loop's Cancel buttons go when it ends, and do not stop its next run", () =>
  Effect.gen(function* () {
    const { ask, work, turn, post, tap, until } = yield* makeTaskBroker()
    yield* ask("/loop pear go until file my\\ report.md exists")
    yield* work({ n: "1" })
    const notice = yield* post(/not done after try 1/)
    const onSlowPhone = { ...notice }
    yield* work({ "my report.md": "2" })
    yield* post(/Loop #1 \(pear\) done/)
    yield* until(() => labels(notice).length === 0)
    yield* ask("/continue 1 more")
    const session = yield* turn()
    yield* tap(onSlowPhone, "Cancel")
    yield* post(/out of date[^]*running/)
    expect(session.open).toBe(true)
  }),
)

it.scoped("a button with no version does nothing to a task that has run since", () =>
  Effect.gen(function* () {
    const { ask, work, post, tap, repo, get, routeId } = yield* makeTaskBroker()
    yield* ask("/dispatch pear go")
    yield* work({ "b.txt": "b\n" })
    yield* post(/done/)
    const buttons = ["merge", "discard"].map((text) => [{ text, data: `c3:/${text} 1` }])
    const content = { spans: [{ style: "plain", text: "An old result" }], buttons }
    yield* get(Outbox).post(routeId(PLACES.api), content, { priority: "answer" })
    const old = yield* post(/An old result/)
    for (const label of ["merge", "discard"]) {
      yield* tap(old, label)
      expect(labels(yield* post(/out of date/))).toEqual(["Diff", "Merge", "Discard"])
    }
    expect(repo.read("b.txt")).toBeUndefined()
  }),
)

it.scoped(
  "a task on a card is waiting for you, and a reply to the closed card or to a refusal is the task's",
  () =>
    Effect.gen(function* () {
      const { ask, turn, post, tap, reply, list } = yield* makeTaskBroker()
      yield* ask("/dispatch pear go")
      yield* (yield* turn()).use({ kind: "shell", command: "make" }, "Shell")
      const card = yield* post(/Shell/)
      expect(yield* ask("/history")).toMatch(/🔔 Task #1 \(pear\) waiting for you/)
      expect(yield* list()).toMatchObject([{ state: "waiting" }])
      yield* tap(card, "Allow")
      expect(yield* list()).toMatchObject([{ state: "running" }])
      expect(yield* reply(card, "use -j4")).toContain("next turn")
      yield* ask("/merge 1")
      expect(yield* reply(yield* post(/has not ended/), "hurry")).toContain("next turn")
    }),
)

it.scoped(
  "Resolve brings a conflict into the worktree, and a deleted file's counts only once it is touched",
  () =>
    Effect.gen(function* () {
      const { ask, work, post, tap, repo } = yield* makeTaskBroker()
      repo.commit({ "old.txt": "old\n" })
      yield* ask("/dispatch pear go")
      yield* work({ "a.txt": "theirs\n", "old.txt": "edited\n" })
      yield* post(/done/)
      repo.git("rm", "-q", "old.txt")
      repo.commit({ "a.txt": "mine\n" })
      yield* ask("/merge 1")
      yield* tap(yield* post(/There is a conflict/), "Resolve")
      expect((yield* work({ "a.txt": "both\n" })).told).toMatch(/conflicts in:\na\.txt\nold\.txt/)
      yield* tap(yield* post(/done[^]*Unresolved conflicts: old\.txt/), "Resolve")
      yield* work({ "old.txt": "wanted\n" })
      yield* tap(yield* post(/done/), "Merge")
      yield* post(/Merged/)
      expect(["a.txt", "old.txt"].map(repo.read)).toEqual(["both\n", "wanted\n"])
    }),
)

it.scoped("the CLI starts, lists and merges a task, and its diff applies as a patch", () =>
  Effect.gen(function* () {
    const { cli, work, post, repo } = yield* makeTaskBroker()
    expect(yield* cli("dispatch", { agent: "pear" })).toMatch(/^refused: Say what to do, as in: c3 dispatch/)
    const started = JSON.parse(yield* cli("dispatch", { agent: "pear", goal: "go", json: true }))
    expect(started).toMatchObject({ id: 1, kind: "task", state: "queued", branch: null })
    yield* work({ "dos.txt": "one\r\ntwo\r\n" })
    yield* post(/done/)
    expect(JSON.parse(yield* cli("task", { id: "#1", json: true })).changes).toEqual({
      files: 1,
      added: 2,
      removed: 0,
    })
    expect(yield* cli("history", { limit: "-1" })).toMatch(/^refused: --limit/)
    expect(yield* cli("history")).toContain("Task #1 (pear) done")

    repo.write({ "task.patch": `${yield* cli("diff", { id: "1" })}\n` })
    repo.git("apply", "task.patch")
    expect(repo.read("dos.txt")).toBe("one\r\ntwo\r\n")
    repo.git("clean", "-fq")
    expect(yield* cli("merge", { id: "1", text: "Add a file" })).toContain("Merged Task #1")
    expect(repo.git("log", "-1", "--format=%s")).toBe("Add a file")
  }),
)

it.scoped("the CLI runs a manual loop, kills an agent's task and manages teams", () =>
  Effect.gen(function* () {
    const { cli, work, turn, post, addAgent } = yield* makeTaskBroker()
    yield* cli("loop", { agent: "pear", goal: "draft", doneWhen: "manual", max: "3" })
    yield* work()
    yield* post(/Try 1 is ready/)
    yield* cli("loop-reject", { id: "1", text: "shorter" })
    expect((yield* turn()).told).toContain("The user rejected it. shorter")
    expect(yield* cli("kill", { agent: "pear" })).toBe("Killed Loop #1 (pear).")
    const history = JSON.parse(yield* cli("loop-history", { which: "1", json: true }))
    expect(history.map(({ outcome }) => outcome)).toEqual(["failed", "unfinished"])

    yield* addAgent("plum")
    yield* cli("create-team", { name: "crew", lead: "pear", members: "plum" })
    const teams = JSON.parse(yield* cli("team-status", { json: true }))
    expect(teams).toEqual([{ name: "crew", lead: "pear", members: ["plum"], tasks: [] }])
    yield* cli("delete-team", { name: "crew" })
    expect(yield* cli("team-status")).toContain("There are no teams")
  }),
)

it.scoped("a figure stored as null leaves its task readable, and a damaged row holds up no other task", () =>
  Effect.gen(function* () {
    const { ask, work, post, get, list } = yield* makeTaskBroker()
    yield* ask("/dispatch pear one")
    yield* work({}, "Done.", { usage: { contextPercent: NaN } })
    yield* post(/#1 \(pear\) done/)
    yield* get(Store).sql`insert into tasks (agent, state, data) values ('pear', 'running', '{}')`
    yield* ask("/dispatch pear two")
    yield* work()
    yield* post(/#3 \(pear\) done/)
    expect((yield* list()).map(({ id }) => id)).toEqual([1, 3])
  }),
)

it.scoped("each tool that starts or changes work shows a card first, and does nothing on Deny", () =>
  Effect.gen(function* () {
    const { ask, work, post, tap, addAgent, session, startTool, list, cli } = yield* makeTaskBroker()
    yield* addAgent("plum")
    yield* ask("/create_team crew --lead pear --members plum")
    yield* ask("/dispatch pear go")
    yield* work({ "b.txt": "b\n" })
    yield* post(/done/)
    const agent = yield* session("desk")
    yield* agent.attach("api")
    for (const [name, args, card] of [
      ["dispatch", { agent: "pear", task: "one" }, /Start this task\?[^]*Task: one/],
      ["loop", { agent: "pear", goal: "two", done_when: "command:make" }, /this loop\?[^]*command:make/],
      ["team_dispatch", { team: "crew", task: "three" }, /this team\?[^]*Team: crew, with plum/],
      ["create_team", { name: "duo", lead: "plum", members: ["pear"] }, /duo: led by plum, with pear/],
      ["task_status", { id: 1, diff: true }, /the diff of Task #1/],
      ["control_task", { id: 1, action: "continue", text: "more" }, /Continue Task #1[^]*Message: more/],
    ]) {
      const call = yield* startTool(agent, name, args)
      yield* tap(yield* post(card), "Deny")
      expect(yield* Fiber.join(call)).toMatch(/^refused: No operator allowed this/)
    }
    expect(yield* list()).toMatchObject([{ state: "done" }])
    expect(yield* cli("team-status")).toBe("👥 crew: led by pear, with plum")

    const merge = yield* startTool(agent, "control_task", { id: 1, action: "merge" })
    const card = yield* post(/Merge Task #1/)
    yield* ask("/continue 1 add c")
    yield* work({ "c.txt": "c\n" })
    yield* post(/done[^]*2 files/)
    yield* tap(card, "Allow")
    expect(yield* Fiber.join(merge)).toMatch(/^refused: That is out of date/)
  }),
)
