import { isRunning, WAIT_SCRIPT, waitingIn } from "@c3/testkit/Processes"
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, expect, test } from "vitest"
import { bash, call, claudeWorld } from "./ClaudeCode.ts"
import { addCodex, codexSteps } from "./Codex.ts"

let world, dm, repo
const hosts = {}

/** Steps are made when the model gets to them, since only then is the worktree known. */
const worktreeIn = ({ transcript }) => [...transcript.matchAll(/made for it, (\S+)\. Change/g)].at(-1)[1]
const STEPS = {
  claude: {
    shell: (command) => bash(command, { dangerouslyDisableSandbox: true }),
    write: (name, text) => (request) =>
      call("Write", { file_path: join(worktreeIn(request), name), content: `${text}\n` }),
  },
  codex: {
    shell: codexSteps.escalated,
    write: (name, text) => codexSteps.patch(`*** Add File: ${name}\n+${text}`),
  },
}
const RUNNERS = Object.keys(STEPS)

beforeAll(async () => {
  hosts.claude = await claudeWorld({ install: false, daemon: false })
  ;({ world } = hosts.claude)
  ;({ dm } = world)
  hosts.codex = await addCodex(world)
  repo = folderAt(world.folder("repo"))
  repo.write({ wait: WAIT_SCRIPT }, 0o700)
  repositoryAt(repo.path, { ".gitignore": "*.go\n" })
  await world.startDaemon()
  for (const runner of RUNNERS) await dm.ask(`/create ${runner} ${repo.path} --runner ${runner}`, /Created/)
  return async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
})
afterEach(({ task }) => {
  if (task.result?.state === "fail") console.error(String(dm), world.log)
  expect(world.log).not.toMatch(/crashed|not handled/)
})

test.each(RUNNERS)("%s does a task with no card for its edit, and Merge brings it in", async (runner) => {
  const goal = hosts[runner].plans.on("plant a tree", STEPS[runner].write(`${runner}.txt`, "tree"), {
    text: "Planted.",
  })
  const result = await dm.ask(`/dispatch ${runner} ${goal}`, /\) (done|failed)/)
  expect(result.text).toMatch(/Planted\.[^]*1 file \+1 −0, not merged · \d+s · .*tokens/)
  expect(repo.read(`${runner}.txt`)).toBeUndefined()
  dm.tap("Diff")
  await dm.waitFor(/\+tree/, { after: result })
  dm.tap("Merge")
  await dm.waitFor(/Merged/, { after: result })
  expect([repo.read(`${runner}.txt`), repo.git("status", "--porcelain")]).toEqual(["tree\n", ""])
})

test("a loop on each host fails twice and then passes", async () => {
  for (const runner of RUNNERS) {
    const rounds = [1, 2, 3].flatMap((n) => [STEPS[runner].write(`step${n}`, "x"), { text: "All done!" }])
    const goal = hosts[runner].plans.on("climb the steps", ...rounds)
    await world.json("loop", runner, goal, "--done-when", "command:echo reached step*; test -e step3")
  }
  for (const runner of RUNNERS) {
    await dm.waitFor(new RegExp(`Loop #\\d+ \\(${runner}\\) done`), { timeoutMs: 90_000 })
    expect(hosts[runner].model.requests.findLast(({ tools }) => tools.length > 0).transcript).toMatch(
      /reached step1\n[^]*reached step1 step2\n/,
    )
  }
  expect(await world.json("loop-list")).toMatchObject(RUNNERS.map(() => ({ state: "done", iterations: 3 })))
})

test("a team has one member of each vendor", async () => {
  const parts = RUNNERS.map((agent) => ({ agent, task: `pick the ${agent} row` }))
  const { claude } = hosts
  claude.plans.on("You lead a team", { text: JSON.stringify(parts) })
  for (const { agent, task } of parts)
    hosts[agent].plans.on(`${task}\n\nThat is your part`, STEPS[agent].write(`${agent}-row`, "picked"), {
      text: `Row picked by ${agent}.`,
    })
  claude.plans.on("Sum up for the user", ({ said }) => ({
    text: `${said.match(/Row picked/g).length} rows in all.`,
  }))
  await dm.ask("/create-team crew --lead claude --members codex", /Created the team/)
  const after = dm.say('/team-dispatch crew "harvest"')
  const result = await dm.waitFor(/Team task #\d+ \(crew\) (done|failed)/, { after, timeoutMs: 90_000 })
  expect(result.text).toMatch(/\(claude\) done · 1 file[^]*\(codex\) done · 1 file[^]*2 rows in all/)
  for (const runner of RUNNERS) await dm.waitFor(`Row picked by ${runner}.`, { after })
})

test.each([RUNNERS, RUNNERS.toReversed()])(
  "SIGKILL in a task on %s and a loop on %s",
  async (tasker, looper) => {
    const start = async (runner, command, cue, then, ...terms) => {
      const { write, shell } = STEPS[runner]
      const goal = hosts[runner].plans.on(cue, write("half", "half"), shell("./wait"), ...then)
      const after = dm.botMessages.at(-1)
      const { id } = await world.json(command, runner, goal, ...terms)
      dm.tap("Allow", { on: await dm.waitForButton("Allow", { after }) })
      const folder = folderAt((await world.json("task", `${id}`)).worktree)
      return { id, folder, pid: await waitingIn(folder.path) }
    }
    const task = await start(tasker, "dispatch", "dig slowly", [])
    const ending = [STEPS[looper].write("whole", "whole"), { text: "Dug." }]
    const loop = await start(looper, "loop", "dig again", ending, "--done-when", "file_exists:whole")

    await world.killDaemon()
    await eventually(() => ![task.pid, loop.pid].some(isRunning))
    await world.startDaemon()
    await dm.waitFor(new RegExp(`Task #${task.id} .* failed[^]*c3 restarted[^]*1 file`))
    await dm.waitFor(new RegExp(`interrupted Loop #${loop.id} .*It continues`))
    await dm.waitFor(new RegExp(`Loop #${loop.id} .* done[^]*1 try · 2 files`), { timeoutMs: 60_000 })
    expect(existsSync(join(task.folder.path, "half"))).toBe(true)
    expect(await world.json("history", "--active")).toEqual([])
  },
)

test.each(RUNNERS)("%s judges with no way to run anything", async (runner) => {
  const { plans, model } = hosts[runner]
  const isJudged = ({ transcript }) => transcript.includes("You are the judge")
  const goal = plans.on("write a verse", STEPS[runner].write("verse", "a pear"), { text: "Written." })
  const after = dm.say(`/loop ${runner} ${goal} until llm_judge:It rhymes max 1`)
  await dm.waitFor(/\) stopped [^]*could not be read/, { after, timeoutMs: 60_000 })
  const { tools, transcript } = model.requests.findLast(isJudged)
  expect(transcript).toContain("+a pear")
  expect(tools.filter((name) => /bash|exec|shell|write|edit|mcp/i.test(name))).toEqual([])
})

const lastRequest = (runner) => hosts[runner].model.requests.findLast(({ tools }) => tools.length > 0)
const idIn = ({ text }) => /#(\d+)/.exec(text)[1]
const configure = (keys) => {
  const config = JSON.parse(readFileSync(world.configFile, "utf8"))
  world.writeConfig({ ...config, ...keys(config) })
}

test.each(RUNNERS)(
  "%s gets the photo and the quote of a /dispatch, and works in place when told",
  async (runner) => {
    const topic = world.topic()
    const error = topic.say("TypeError: pears is not iterable")
    await world.telegram.confirmed()
    const goal = hosts[runner].plans.on("fix this one", { text: "Seen." })
    const photo = { kind: "photo", content: "pixels", caption: `/dispatch ${runner} --in-place ${goal}` }
    const after = topic.sendFile(photo, { replyTo: error })
    expect((await topic.waitFor(/Task #\d+ .* (done|failed)/, { after })).text).toContain("worked in place")
    const { transcript } = lastRequest(runner)
    expect(transcript).toMatch(/fix this one[^]*pears is not iterable/)
    expect(transcript).not.toContain("made for it")
    expect(readFileSync(/path="([^"]+\.jpg)"/.exec(transcript)[1], "utf8")).toBe("pixels")
  },
)

test.each(RUNNERS)(
  "%s waits for you on a card, is stopped in mid-conflict, and then resolves it",
  async (runner) => {
    const { write, shell } = STEPS[runner]
    const { plans } = hosts[runner]
    const name = `${runner}-clash`
    const merge = `git -c user.name=agent -c user.email=a@example.com merge main; ./wait`
    const goal = plans.on("start a clash", write(name, "theirs"), { text: "Written." })
    const first = await dm.ask(`/dispatch ${runner} ${goal}`, /\) done/)
    const id = idIn(first)
    const tree = folderAt((await world.json("task", id)).worktree)
    repo.commit({ [name]: "mine\n" })

    const after = dm.say(`/continue ${id} ${plans.on("bring in main", shell(merge))}`)
    const card = await dm.waitForButton("Allow", { after })
    expect.soft(card.text).toContain(`Task #${id}`)
    expect.soft(card.text).toContain(`c3-task-${id}-`)
    expect.soft((await dm.ask(`/task ${id}`, `Task #${id}`)).text).toMatch(/waiting for you/i)
    dm.tap("Allow", { on: card })
    const pid = await waitingIn(tree.path)
    const stopped = await dm.ask("/stop", /cancelled|not in a turn/)
    expect(stopped.text).toContain(`Unresolved conflicts: ${name}`)
    await eventually(() => !isRunning(pid))

    dm.tap("Merge", { on: stopped })
    const refusal = await dm.waitFor(/not merged, and|Merged/, { after: stopped })
    expect(repo.read(name)).toBe("mine\n")
    const path = join(tree.path, name)
    const rewrite =
      runner === "claude" ? [call("Read", { file_path: path }), write(name, "both")] : [write(name, "both")]
    plans.on("is being merged into your worktree", ...rewrite, { text: "Resolved." })
    dm.tap("Resolve", { on: refusal })
    dm.tap("Merge", { on: await dm.waitFor(/\) done[^]*Resolved/, { after: refusal }) })
    await dm.waitFor("Merged", { after: refusal })
    expect(repo.read(name)).toBe("both\n")
  },
)

/** A turn of twelve steps, each dearer than the last caps allow. */
const spendthrift = (runner, cue) => {
  const tokens = { input: 20_000, output: 100_000 }
  const step = (n) => (request) => {
    const write = STEPS[runner].write(`spent${n}`, "x")
    return { ...(typeof write === "function" ? write(request) : write), tokens }
  }
  return hosts[runner].plans.on(cue, ...Array.from({ length: 12 }, (_, n) => step(n)), { text: "All spent." })
}

test.each(RUNNERS)("a loop on %s is stopped at its cost cap within a turn", async (runner) => {
  const goal = spendthrift(runner, "spend in a loop")
  const after = dm.say(`/loop ${runner} ${goal} until file_exists:spent11 --max-cost 1`)
  const result = await dm.waitFor(/\) (done|stopped|failed)/, { after, timeoutMs: 60_000 })
  expect(result.text).toMatch(/\) stopped [^]*cost cap of \$1\.00[^]*tokens/)
  expect((await world.json("task", idIn(result))).changes.files).toBeLessThan(6)
})

test("a plain task has a cap, and past the monthly budget a task and a schedule wait for a tap", async () => {
  configure(({ agents }) => ({ tasks: { max_cost_usd: 1 }, agents: { ...agents, monthly_budget_usd: 0.5 } }))
  await world.restartDaemon("SIGTERM")
  for (const runner of RUNNERS) {
    const asked = hosts[runner].model.requests.length
    const card = await dm.ask(
      `/dispatch ${runner} ${spendthrift(runner, "spend in a task")}`,
      /budget\?|\) done/,
    )
    expect([card.text, hosts[runner].model.requests.length]).toEqual([
      expect.stringContaining("past the monthly"),
      asked,
    ])
    dm.tap("Allow", { on: card })
    const result = await dm.waitFor(/\) (done|stopped|failed)/, { after: card, timeoutMs: 60_000 })
    expect(result.text).toMatch(/\) stopped [^]*cost cap of \$1\.00/)
  }
  const prompt = hosts.claude.plans.on("water the trees", { text: "Watered." })
  const card = await dm.ask(`/schedule +1s ${prompt}`, /past the monthly budget\?|Watered/)
  dm.tap("Allow", { on: card })
  await dm.waitFor("Watered.", { after: card })
})
