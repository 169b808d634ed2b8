import { eventually } from "@c3/testkit/Waiting"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { LAUNCHER, Machine, NODE_EXE } from "./Machine.ts"
import { toWindows } from "./wine/prefix.mjs"

const AGENT = readFileSync(join(import.meta.dirname, "agent.cjs"), "utf8")

test("the demo plays to its end, and leaves nothing", async () => {
  const machine = new Machine()
  expect(await machine.c3("demo")).toMatch(/Held.*👀.*Attached.*Permission: Bash.*Allowed by you.*c3 setup/s)
  expect(readdirSync(machine.box.folder("tmp")).filter((name) => name !== "node-compile-cache")).toEqual([])
})

test("setup takes an empty profile to a running broker, which restarts and stops", async () => {
  const machine = new Machine()
  const telegram = await machine.telegram()
  machine.env.C3_TELEGRAM_API_URL = telegram.url
  const person = telegram.user("Operator", { username: "operator" })
  const setup = machine.spawn([NODE_EXE, LAUNCHER, "setup", "--hosts", "none"])
  setup.child.stdin.end(`${telegram.token}\r\n`)
  const [, start] = await setup.waitFor(/\?start=(\w+)/)
  await telegram.dm(person).ask(`/start ${start}`, "Paired")
  const [, startGroup] = await setup.waitFor(/\?startgroup=(\w+)/)
  const forum = telegram.forum("Workshop", person)
  forum.say(`/start@${telegram.bot.username} ${startGroup}`)
  expect(await setup.finished).toMatchObject({ code: 0, stdout: expect.stringContaining("Next:") })
  const topic = forum.createTopic("orchard")
  await topic.ask("hello", "Held")

  const doctor = await machine.c3("doctor")
  expect(doctor).toContain("c3's files are in your profile")
  const before = machine.read("c3/run/c3-broker.pid")
  await machine.c3("restart")
  expect(machine.read("c3/run/c3-broker.pid")).not.toBe(before)
  await topic.ask("/status", /orchard/)
  await machine.c3("stop")
  expect(readdirSync(join(machine.c3Home, "run"))).toEqual(["c3.stopped"])

  const elsewhere = { env: { C3_HOME: toWindows(machine.box.folder("shared")) } }
  expect((await machine.exec([NODE_EXE, LAUNCHER, "doctor"], elsewhere)).stdout).toContain(
    "outside your profile",
  )
})

test("an adapter starts the broker, talks to it over a pipe, and loses nothing when it is killed", async () => {
  const machine = new Machine()
  const { telegram, topic } = await machine.paired()
  const host = await machine.host()
  await host.text("attach", { name: "orchard" })
  const first = topic.say("Run the tests, Zoë")
  await telegram.confirmed()
  expect(await host.text("fetch_queue")).toContain("Run the tests, Zoë")
  await telegram.until(() => first.reaction === "👀")

  machine.write("project/notes.txt", "from Windows")
  topic.say("Before the crash")
  await telegram.confirmed()
  const killed = machine.read("c3/run/c3-broker.pid")
  await machine.killBroker()
  topic.say("While it was down")
  await telegram.confirmed()
  expect(machine.read("c3/run/c3-broker.pid")).not.toBe(killed)
  const held = await eventually(() => host.text("fetch_queue", { limit: "all" }))
  expect(held).toMatch(/Before the crash[^]*While it was down/)
  await host.text("reply", { text: "All passing" })
  await topic.waitFor("All passing")
})

test("nothing is sent to a pipe that c3 did not open, and c3 does not start behind one", async () => {
  const machine = new Machine()
  await machine.paired()
  const pipe = `\\\\.\\pipe\\${toWindows(join(machine.c3Home, "run", "c3-control.sock")).replace(/[\\:]/g, "-")}`
  const listener = `net.createServer((it) => it.on("error", () => {}).on("data", () => console.log("got a request"))).listen(process.argv[1], () => console.log("ready"))`
  const other = machine.spawn([NODE_EXE, "-e", listener, pipe])
  await other.waitFor(/ready/)
  const status = await machine.exec([NODE_EXE, LAUNCHER, "status"])
  expect(status.stdout + status.stderr).toContain("not running")
  expect((await machine.exec([NODE_EXE, LAUNCHER, "start"])).stderr).toContain("is listening on")
  expect(other.stdout).not.toContain("got a request")
})

test("a loop runs an agent from npm, and its check in cmd.exe after a tap; one that hangs is ended with its children", async () => {
  const machine = new Machine()
  const { dm } = await machine.paired({
    tasks: { check_timeout_seconds: 20 },
    agents: { runners: { opencode: { command: ["opencode", 'two\nlines & "100%"'] } } },
  })
  machine.npmProgram("opencode", AGENT)
  machine.write("my project/git.cmd", "@echo planted> planted.txt\r\n")
  machine.write(
    "my project/is done.js",
    `const turns = require("fs").readFileSync("turns.txt", "utf8").trim().split("\\n").length
     if (turns === 2) {
       const child = require("child_process").spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { detached: true })
       require("fs").writeFileSync("pids.txt", process.pid + " " + child.pid)
     }
     console.error("turn " + turns + " of " + process.argv[2])
     process.exitCode = turns < 3 ? 1 : 0`,
  )
  await machine.c3("start")
  await dm.ask(
    `/create pear "${toWindows(join(machine.home, "my project"))}" --runner opencode`,
    /Created pear/,
  )
  await machine.c3(
    "loop",
    "pear",
    "fix it",
    "--done-when",
    'command:node "is done.js" "a & b" && echo checked',
    "--max",
    "3",
  )
  const card = await dm.waitForButton("Allow")
  expect(card.text).toContain("The check has no sandbox")
  dm.tap("Allow")
  await dm.waitFor(/no sandbox on Windows/)
  dm.tap("Allow")
  await dm.waitFor(/#1 \(pear\) (is )?done/, { timeoutMs: 120_000 })

  const turns = machine
    .read("my project/turns.txt")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  expect(turns[0].args).toEqual(['two\nlines & "100%"', "acp"])
  expect(JSON.stringify(turns[1].prompt)).toContain("turn 1 of a & b")
  expect(JSON.stringify(turns[2].prompt)).toContain("timed out")
  for (const pid of machine.read("my project/pids.txt").split(" "))
    expect(await machine.isAlive(pid)).toBe(false)
  expect(machine.read("my project/planted.txt")).toBe("")
})

test("/sh runs in the bash of Git for Windows, and says so where there is none", async () => {
  const machine = new Machine()
  const { dm } = await machine.paired()
  machine.npmProgram("opencode", AGENT)
  machine.env.Path += ";C:\\Program Files\\Git\\cmd"
  await machine.c3("start")
  await dm.ask(`/create pear ${toWindows(machine.box.folder("project"))} --runner opencode`, /Created pear/)
  await dm.ask(String.raw`/sh printf '%s|' "a b" 'C:\\x' "$((6 * 7))"; exit 3`, /a b\|C:\\\\x\|42\|/)
  await dm.waitFor(/exit code 3/)

  await machine.c3("stop")
  machine.env.Path = machine.env.Path.replace(/;[^;]*$/, "")
  await machine.c3("start")
  await dm.ask("/sh echo hello", /Install Git for Windows/)
})

test("the scheduled task's script runs the broker, starts it again, and ends when it is stopped", async () => {
  // Wine's cmd.exe ignores `chcp`, and would misread an accent in the script.
  const machine = new Machine("Zoe at work")
  const { topic } = await machine.paired()
  // Wine has no scheduler that runs tasks, so the script is started here.
  machine.program("schtasks.cmd", '@if "%~1"=="/run" exit /b 1\r\n')
  expect(await machine.c3("service", "install")).toContain("Installed the scheduled task")
  await machine.c3("stop")

  const state = join(machine.c3Home, "state")
  const script = machine.spawn([machine.env.ComSpec, "/d", "/c", "service.cmd"], { cwd: state })
  await script.waitFor(/c3 is running/)
  await machine.killBroker()
  await script.waitFor(/c3 is running[^]*c3 is running/)
  await topic.ask("hello", "Held")
  await machine.c3("stop")
  expect((await script.finished).code).toBe(0)
})
