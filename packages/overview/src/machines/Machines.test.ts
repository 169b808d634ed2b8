import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { Routes } from "@c3/core/routes/Routes"
import { Members } from "@c3/machines/hub/Members"
import { settle } from "@c3/testkit/Idle"
import { PLACES } from "@c3/testkit/rigs/FakeChannel"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { makeWebHub } from "@c3/testkit/rigs/WebBroker"
import { eventually } from "@c3/testkit/Waiting"
import { Audience } from "@c3/webchat/Audience"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { PassThrough } from "node:stream"
import { MemberSide } from "./MemberSide.ts"

const SECRET = "known-only-to-the-hub-0123456789"
const NOTHING = { cards: [], entries: [], schedules: [], agents: [], steering: [] }

const setUp = Effect.gen(function* () {
  const { hub, addMember } = yield* makeWebHub()
  yield* hub.get(Secrets).addSource(() => [SECRET])
  const client = yield* hub.logIn
  const local = yield* hub.terminalIn("notes")
  const devbox = yield* addMember("devbox")
  const operate = (name, input) =>
    Effect.promise(() => client.ask(`/api/operations/${name}`, input)).pipe(
      Effect.zipLeft(settle),
      Effect.map(({ json }) => json),
    )
  const until = (find) =>
    Effect.promise(() => eventually(() => Effect.runPromise(hub.get(Audience).overview).then(find)))
  return {
    hub,
    devbox,
    addMember,
    local,
    operate,
    until,
    on: (name, input, machine = "devbox") => operate("overview/on", { machine, name, input }),
    openPage: hub.get(Audience).join(new PassThrough().resume()),
  }
})

const withAgent = Effect.gen(function* () {
  const rig = yield* setUp
  const repo = repositoryAt(rig.devbox.project, { "README.md": "# Shop\n" })
  const made = yield* rig.on("overview/create", { folder: repo.path, name: "shop", purpose: "" })
  return { ...rig, repo, route: made.conversation }
})

it.scoped("a member is asked nothing while no page is open", () =>
  Effect.gen(function* () {
    const { devbox, until, openPage } = yield* setUp
    const lines = []
    devbox.faults().lose = (line) => void lines.push(line)
    const about = () => lines.filter((line) => line.includes('"overview/'))
    const desk = yield* devbox.session("desk", { cwd: "/srv/infra" })
    yield* until((overview) => overview.machines)
    yield* settle
    expect(about()).toEqual([])

    yield* Effect.scoped(
      Effect.zipRight(
        openPage,
        until(({ entries }) => entries.some(({ machine }) => machine)),
      ),
    )
    lines.length = 0
    yield* desk.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* desk.finishTurn("Done.")
    expect(about()).toEqual([expect.stringContaining("overview/changed")])
  }),
)

it.scoped("a member's card in a topic is answered only there, and its schedule is cancelled there", () =>
  Effect.gen(function* () {
    const { hub, devbox, addMember, on, operate, until, openPage } = yield* setUp
    yield* addMember("laptop")
    yield* openPage
    const desk = yield* devbox.session("desk")
    yield* desk.attach("api")
    yield* hub.say("go on", { place: PLACES.api })
    yield* desk.askPermission("push", {}, `git push https://${SECRET}@forge`)
    const card = yield* until(({ cards }) => cards[0])
    expect(card).toMatchObject({ machine: "devbox", where: { route: hub.get(Routes).find(PLACES.api).id } })
    expect(JSON.stringify(card)).toContain("⟨secret⟩@forge")
    const answer = { card: card.id, step: 0, answer: { data: card.buttons[0][0].data } }
    expect((yield* operate("overview/answer", answer)).message).toBe("This card is gone.")
    expect((yield* on("overview/answer", answer, "laptop")).message).toBe("This card is gone.")
    yield* on("overview/answer", answer)
    expect((yield* on("overview/answer", answer)).message).toContain("Allowed")
    expect(desk.verdicts).toEqual([{ choice: "allow" }])

    yield* hub.say("/remind in 2 hours | On devbox", { place: PLACES.api })
    const schedule = yield* until(({ schedules }) => schedules[0])
    expect(schedule).toMatchObject({ machine: "devbox", text: "On devbox" })
    yield* on("overview/unschedule", { job: schedule.id })
    yield* until(({ schedules }) => schedules.length === 0)
  }),
)

it.scoped(
  "review reaches the member's folder by the hub's id, and only while it holds the conversation",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, local, on, repo, route } = yield* withAgent
      const target = { topic: route }
      repo.write({ "README.md": `# Shop ${SECRET}\n`, "big.png": "x".repeat(4 * 2 ** 20), "key.png": SECRET })
      const { view, files } = yield* on("review/changes", { target })
      const index = files.findIndex(({ path }) => path === "README.md")
      expect((yield* on("review/diff", { view, index })).hunks).toContain("+# Shop ⟨secret⟩")
      expect((yield* on("review/open", { target, path: "key.png" })).message).toContain("own secrets")
      expect((yield* on("review/open", { target, path: "big.png" })).message).toContain("too large")
      yield* on("review/comments", { target, key: "one", comments: [], note: "Name it better." })
      yield* Effect.promise(() => eventually(() => devbox.script.sessions[0]?.inputs[0]))
      expect(devbox.script.last.inputs[0].text).toContain("Name it better.")

      const elsewhere = { target: { topic: local.route } }
      expect((yield* on("review/changes", elsewhere)).message).toContain("not on devbox")
      expect((yield* on("overview/zone", { zone: "UTC" })).message).toContain("cannot be done")
      expect((yield* on("review/changes", { target }, "nobody")).message).toContain("removed")
      yield* devbox.cut
      expect((yield* on("review/changes", { target })).message).toContain("devbox is away")
      expect(hub.script.starts).toBe(0)
    }),
)

it.scoped("a route that has another id on the member is translated both ways", () =>
  Effect.gen(function* () {
    const { hub, devbox, on, until, openPage } = yield* setUp
    const old = { ...PLACES.api, thread: 999, name: "from before" }
    yield* devbox.get(Routes).ensure(old)
    const { conversation } = yield* on("overview/create", {
      folder: devbox.project,
      name: "shop",
      purpose: "",
    })
    const named = (broker) =>
      broker
        .get(Routes)
        .all()
        .find(({ name }) => name === "shop").id
    expect(conversation).toBe(named(hub))
    expect(conversation).not.toBe(named(devbox))
    expect((yield* on("controls/read", { route: conversation })).label).toBe("shop")
    yield* openPage
    yield* until(({ steering }) => steering[conversation]?.label === "shop")
  }),
)

it.scoped("a wrong report shows no link, no foreign button, and nothing in the hub's own conversations", () =>
  Effect.gen(function* () {
    const { hub, devbox, local, on, route, until, openPage } = yield* withAgent
    const url = "https://example.org/"
    const card = {
      id: "one",
      step: 0,
      route,
      isQuestion: false,
      spans: [
        { style: "plain", text: "Read this", url },
        { style: "markdown", text: `[here](${url})` },
      ],
      buttons: [
        [
          { text: "Open", data: "", url },
          { text: "Allow", data: "c3:/diff 1" },
        ],
      ],
    }
    const entry = { key: "a", stage: "running", title: SECRET, state: "x".repeat(5000), detail: "" }
    const steering = { version: "1", label: "Not the hub's", state: "idle", line: "" }
    const side = devbox.get(MemberSide)
    side.report = Effect.succeed({
      ...NOTHING,
      cards: [
        card,
        { ...card, id: "two", route: local.route },
        { ...card, id: "three", spans: [{ style: "plain", text: "x".repeat(200_000) }] },
      ],
      entries: [{ ...entry, route: local.route }],
      steering: [{ route: local.route, steering }],
    })
    yield* openPage
    const overview = yield* until((it) => it.cards.length > 0 && it)
    expect(overview.cards.map(({ id, spans, buttons }) => [id, spans, buttons])).toEqual([
      [
        "one",
        [
          { style: "plain", text: "Read this" },
          { style: "plain", text: `[here](${url})` },
        ],
        [],
      ],
      ["three", [{ style: "plain", text: expect.stringContaining("too long") }], []],
    ])
    const shown = overview.entries.find(({ key }) => key === "devbox/a")
    expect([shown.title, shown.state.length, shown.where]).toEqual(["⟨secret⟩", 200, undefined])
    expect(overview.steering[local.route].label).toBe("Claude Code")

    side.run = () => Effect.succeed({ conversation: local.route })
    expect((yield* on("overview/attach", { terminal: "any" })).message).toContain("not on devbox")
    expect((yield* on("review/ship", { plan: "", message: "" })).message).toContain("cannot read")
    side.run = () => Effect.succeed({ isDone: true, text: "Opened.", url })
    expect(yield* on("review/ship", { plan: "", message: "" })).toEqual({
      isDone: true,
      text: `Opened.\n${url}`,
    })

    side.report = Effect.succeed({ ...NOTHING, entries: [{ ...entry, since: 1e300 }] })
    yield* devbox.cut
    yield* devbox.connect
    yield* until(({ machines }) => machines.members[0].state === "unreadable")
    expect(hub.get(Members).linkTo("devbox")).toBeDefined()
  }),
)
