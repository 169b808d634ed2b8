import { Tools } from "@c3/core/runtime/Tools"
import { makeAgentBroker, makeBound } from "@c3/testkit/rigs/AgentBroker"
import { MEMBER, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect, JSONSchema } from "effect"
import { mkdirSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { Agents } from "../Agents.ts"

it.scoped("creates an agent from what a phone types, and says what is wrong otherwise", () =>
  Effect.gen(function* () {
    const { command, get, root, project } = yield* makeAgentBroker()
    const spaced = join(root, "my app")
    mkdirSync(spaced)
    yield* command(`/NewAgent Backend “${spaced}” “API development” —model Sonnet`)
    expect(get(Agents).all()).toMatchObject([
      { name: "backend", cwd: spaced, purpose: "API development", model: "sonnet", auto: false },
    ])
    for (const [args, cause] of [
      [`backend ${project}`, "already named backend"],
      ["web projects/web", "not a full path"],
      [`web ${root}/none`, "not a directory"],
      [`we:b ${project}`, "cannot name an agent"],
      [`web ${project} --runner other`, "Choose from: test"],
      [`web ${project} --model --yolo`, "not a model's name"],
      [`web ${project} --auto on`, "takes --runner"],
    ])
      expect(yield* command(`/create ${args}`)).toContain(cause)
    expect(get(Agents).all()).toHaveLength(1)
  }),
)

it.scoped("with no path it offers recent directories, then makes and binds a topic", () =>
  Effect.gen(function* () {
    const { command, session, project, posts, tap, say, script } = yield* makeAgentBroker()
    yield* session("terminal", { cwd: project })
    yield* command('/create plum "Tends the plums"', PLACES.general)
    yield* tap(posts("Where should")[0], "project")
    expect(posts("Created plum")[0].text).toContain("It answers in the topic plum.")
    yield* say("hello", { place: { ...PLACES.api, thread: 500, name: "plum" } })
    expect(script.last.launch.persona).toContain("Tends the plums")
  }),
)

it.scoped(
  "the panel switches, restarts and deletes in place, and the DM keeps each agent's conversation",
  () =>
    Effect.gen(function* () {
      const { command, project, posts, tap, say, script, queued, get } = yield* makeAgentBroker()
      const press = (label, index = 0, sender?) => {
        const buttons = panel.content.buttons.flat().filter(({ text }) => text.includes(label))
        return tap({ id: panel.id, content: { buttons: [[buttons[index]]] } }, label, sender, PLACES.dm.chat)
      }
      const talk = Effect.gen(function* () {
        yield* say("hi", { place: PLACES.dm })
        yield* script.last.finish("ok")
        return script.last.conversation
      })
      for (const name of ["pear", "plum"]) yield* command(`/create ${name} ${project}`, PLACES.dm)
      yield* command("/agents", PLACES.dm)
      const [panel] = posts("Tap a name")
      const withPear = yield* talk
      yield* press("plum", 0, MEMBER)
      expect(panel.text).toContain("● pear")
      yield* press("plum")
      expect(panel.text).toContain("● plum")
      expect(yield* talk).not.toBe(withPear)
      yield* press("pear")
      expect(yield* talk).toBe(withPear)
      yield* press("Restart")
      expect(script.last.open).toBe(false)

      yield* say("long job", { place: PLACES.dm })
      yield* say("waits", { place: PLACES.dm })
      expect(yield* command("/queue pear", PLACES.dm)).toContain("waits")
      expect(yield* command("/status pear", PLACES.dm)).toContain("pear: working")
      yield* press("Delete")
      expect(get(Agents).all()).toHaveLength(2)
      yield* press("Delete")
      expect([get(Agents).all().length, script.last.open, posts("was deleted").length]).toEqual([1, false, 1])
      expect([yield* queued(PLACES.dm), posts("Held").length]).toEqual([["waits"], 1])
    }),
)

it.scoped("a tool creates an agent or loosens its mode only after an operator's tap", () =>
  Effect.gen(function* () {
    const { get, session, project, posts, tap, startTool } = yield* makeBound()
    const terminal = yield* session("terminal")
    yield* terminal.attach("web app")
    const call = (name, args) => startTool(terminal, name, args)
    const denied = yield* call("create_agent", { name: "plum", path: project })
    yield* tap(posts("Create the agent plum?")[0], "Deny")
    expect([yield* denied, get(Agents).find("plum")]).toEqual([expect.stringMatching(/^refused/), undefined])

    yield* call("update_agent", { name: "pear", auto: true })
    expect(get(Agents).find("pear").auto).toBe(false)
    yield* tap(posts("Let pear run tools without asking?")[0], "Allow")
    expect(get(Agents).find("pear").auto).toBe(true)
    yield* call("update_agent", { name: "pear", auto: false })
    expect(get(Agents).find("pear").auto).toBe(false)
  }),
)

it.scoped("a sleeping agent's topic is idle, and words after a command are never dropped", () =>
  Effect.gen(function* () {
    const { command, say, script } = yield* makeBound()
    expect(yield* command("/status")).toMatch(/api: idle\nQueue: empty\n\nAgent pear: asleep/)
    yield* say("one")
    yield* script.last.finish("ok")
    for (const line of ["/clear the cache", "/compact keep the plan", "/restart paer", "/clear_queue dm"])
      expect(yield* command(line)).toContain("Nothing was done")
    expect(script.last.open).toBe(true)
    expect(yield* command("/restart Pear")).toContain("pear starts anew")
    expect(script.last.open).toBe(false)
  }),
)

it.scoped("/memory keeps notes that every later session is told", () =>
  Effect.gen(function* () {
    const { command, say, script, restart } = yield* makeBound()
    const persona = Effect.gen(function* () {
      yield* say("hi")
      yield* script.last.finish("ok")
      return script.last.launch.persona ?? ""
    })
    expect(yield* command("/memory")).toContain("has no notes")
    yield* command("/memory We deploy on Fridays")
    expect(yield* command("/Memory forget nothing I say")).toMatch(
      /1\. We deploy on Fridays\n2\. forget nothing/,
    )
    yield* restart
    expect(yield* persona).toContain("- We deploy on Fridays\n- forget nothing I say")
    expect(yield* command("/memory Forget #1")).not.toContain("Fridays")
    expect(yield* persona).not.toContain("Fridays")
    expect(yield* command("/memory forget 7")).toContain("no such note")
    expect(yield* command(`/memory ${"x".repeat(8000)}`)).toContain("8,000 characters")
  }),
)

it.scoped(
  "the CLI resolves a relative path where it runs, and a tool's card shows the folder that is saved",
  () =>
    Effect.gen(function* () {
      const { get, cli, session, root, project, posts, tap, startTool } = yield* makeBound()
      expect(yield* cli("create", { name: "plum", path: "project" }, root)).toContain(project)
      yield* cli("cwd", { name: "plum", path: ".." }, project)
      expect(get(Agents).find("plum").cwd).toBe(root)

      const link = join(root, "link")
      symlinkSync(project, link)
      const terminal = yield* session("terminal")
      yield* terminal.attach("web app")
      const moving = yield* startTool(terminal, "update_agent", { name: "plum", cwd: link, persona: " " })
      const [card] = posts("Change the agent plum?")
      expect(card.text).toContain(`cwd: "${project}"\npersona: none`)
      rmSync(link)
      symlinkSync(root, link)
      yield* tap(card, "Allow")
      expect(JSON.parse(yield* moving).cwd).toBe(project)

      const deleting = yield* startTool(terminal, "delete_agent", { name: "plum" })
      expect(get(Agents).find("plum")).toBeDefined()
      yield* tap(posts("Delete the agent plum?")[0], "Allow")
      expect([yield* deleting, get(Agents).find("plum")]).toEqual(["Deleted plum.", undefined])
    }),
)

it.scoped("the CLI prints costs, Always rules and tool calls", () =>
  Effect.gen(function* () {
    const { cli, say, script, posts, tap } = yield* makeBound()
    expect(yield* cli("cost")).toBe("No turns in that period.")
    yield* say("go")
    yield* script.last.use({ kind: "shell", command: "make" }, "Bash")
    yield* tap(posts("make")[0], "Always")
    yield* script.last.finish("ok", { usage: { costUsd: 2 } })
    const json = (command, values) => Effect.map(cli(command, { ...values, json: true }), JSON.parse)
    expect(yield* json("cost")).toMatchObject([{ agent: "pear", costUsd: 2, summary: "1 turn · $2.00" }])
    expect(yield* json("audit")).toMatchObject([
      { detail: "make", verdict: expect.stringContaining("always") },
    ])
    expect(yield* cli("audit", { limit: "0" })).toMatch(/^refused/)
    expect(yield* json("always", { name: "pear" })).toEqual([{ id: 1, grant: "run make" }])
    expect(yield* cli("always", { name: "pear", revoke: "x" })).toMatch(/^refused/)
    expect(yield* json("always", { name: "pear", revoke: "#1" })).toEqual([])
  }),
)

it.scoped("a tool's optional arguments are plain, described values", () =>
  Effect.gen(function* () {
    const { get } = yield* makeBound()
    const tool = get(Tools)
      .all()
      .find(({ name }) => name === "create_agent")
    const { required, properties } = JSONSchema.make(tool.input)
    expect(required).toEqual(["name", "path"])
    expect(properties.model).toEqual({ type: "string", description: "A model's name, or default" })
  }),
)

it.scoped("the list of agents pages both ways, and a page that is gone gives the last one", () =>
  Effect.gen(function* () {
    const { command, project, posts, tap } = yield* makeAgentBroker()
    for (let at = 10; at < 23; at++) yield* command(`/create pear${at} ${project}`, PLACES.dm)
    expect(yield* command("/agents 3", PLACES.dm)).toContain("pear22")
    const [list] = posts("Tap a name")
    yield* tap(list, "Back", undefined, PLACES.dm.chat)
    expect(list.text).toMatch(/pear10[^]*pear21/)
  }),
)
