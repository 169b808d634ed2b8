// The stalls of reviewing, tasks, undo and many terminals, on large repositories and conversations.
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { appendFileSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { call, claudeWorld, editJsonFile } from "../hosts/ClaudeCode.ts"
import { topicNames } from "./Bridges.ts"
import { LOG, MB, repeated, SLOW, startMeter } from "./StallMeter.ts"

const CODE = "export const total = (items: Item[]) => items.reduce((sum, it) => sum + it.price, 0) // sum\n"

const files = (folder: string, total: number, text: string) =>
  Object.fromEntries(
    Array.from({ length: total }, (_, at) => [`${folder}/part${at % 200}/file${at}.ts`, `${text}// ${at}\n`]),
  )

const project = (world: World, content: Record<string, string>) => {
  const repo = repositoryAt(world.folder("repo"), { ".gitignore": "node_modules/\n" })
  const settings = {
    "maintenance.auto": "false",
    "gc.auto": "0",
    "user.name": "Operator",
    "user.email": "operator@example.com",
  }
  for (const pair of Object.entries(settings)) repo.git("config", ...pair)
  repo.write(content)
  repo.commit({ "big.ts": "start\n" })
  return repo
}

const askIn = (conversation) => (text: string, answer?: RegExp) =>
  conversation.waitFor(answer, { after: conversation.say(text), ...SLOW })

export const reviewStalls = async (results) => {
  const world = await World.start({ daemon: false })
  try {
    const { measure, web } = await startMeter(world, results)
    const repo = project(world, files("src", 5000, CODE))
    const topic = world.topic()
    const ask = askIn(topic)
    await (await world.host({ cwd: repo.path })).text("attach", { name: "orchard" })
    const target = { topic: (await world.json("status")).routes.find(({ name }) => name === "orchard").id }
    const tap = async (message, label, then: RegExp) => {
      topic.tap(label, { on: message })
      await world.telegram.until(() => then.test(message.text), SLOW)
    }
    const post = async (path: string, body: object) => {
      const { status, json, text } = await web.ask(`/api/operations/review/${path}`, body)
      if (status !== 200) throw new Error(`${path}: ${text}`)
      return json
    }
    repo.write({
      ...files("src", 5000, CODE.repeat(3)),
      ...files("new", 4998, CODE),
      "big.ts": repeated(CODE, 40 * MB),
      "bundle.js": repeated("a=b(c);", 5 * MB),
    })

    const list = await measure("/diff of 10,000 files", () => ask("/diff", /Page 1 of/))
    await measure("its file of 40 MB", () => tap(list, /\d+\. big/, /page 1 of/))
    const changes = await measure("the same list on the web", () => post("changes", { target }))
    const index = changes.files.findIndex(({ path }) => path === "big.ts")
    await measure("the same file on the web", () => post("diff", { view: changes.view, index }))
    await measure("/file of 40 MB", () => ask("/file big.ts"))
    await measure("/file of one line of 5 MB", () => ask("/file bundle.js"))
    await measure("/file of a folder", () => ask("/file new"))
    await measure("opening that line on the web", () => post("open", { target, path: "bundle.js" }))
    await measure("/sh that prints 40 MB", () => ask("/sh cat big.ts; echo printed$?", /printed0/))
    await measure("/sh that prints 3 million lines", () => ask("/sh seq 3000000; echo counted$?", /counted0/))
    await measure("/sh that redraws one line", () =>
      ask(String.raw`/sh seq 1000000 | sed 's/.*/\x1b[32m&\x1b[0m/' | tr '\n' '\r'; echo drawn$?`, /drawn0/),
    )
    const preview = await measure("/commit of 10,000 files", () => ask("/commit", /and [\d,]+ more/))
    await measure("its Commit button", () => tap(preview, /Commit/, /Committed/))
  } finally {
    await world.close()
  }
}

/** No host is installed, so the task fails at once, and the benchmark writes its changes. */
export const taskStalls = async (results) => {
  const world = await World.start({ daemon: false })
  try {
    const { measure } = await startMeter(world, results)
    const repo = project(world, files("src", 5000, CODE))
    repo.write(files("node_modules", 20_000, CODE))
    const ask = askIn(world.dm)
    await ask(`/create pear ${repo.path} --runner claude`, /Created/)
    const start = async () => {
      const result = await measure("starting a task with 20,000 dependency files", () =>
        ask("/dispatch pear change it", /\) failed/),
      )
      const [, id, name] = /#(\d+)[^]*worktrees\/(\S+)/.exec(result.text)!
      folderAt(join(world.c3Home, "state/worktrees", name!)).write({
        ...files("src", 5000, CODE.repeat(Number(id) + 1)),
        "big.ts": repeated(CODE, Number(id) * 20 * MB),
      })
      return id
    }
    const first = await start()
    await measure("its /diff, of 5,000 files", () => ask(`/diff ${first}`, /Page 1 of/))
    await measure("its /merge", () => ask(`/merge ${first}`, /Merged/))
    const second = await start()
    await measure("its /discard", () => ask(`/discard ${second}`, /Discarded/))
    await measure("c3 trash", () => world.run(["trash"]))
  } finally {
    await world.close()
  }
}

export const terminalStalls = async (results) => {
  const names = topicNames(200)
  const world = await World.start({ topics: names, daemon: false })
  try {
    delete world.config.board
    const { ask, measure, web } = await startMeter(world, results)
    const terminals: Array<WireClient> = []
    await measure("200 terminals connecting", async () => {
      for (const name of names) terminals.push(await WireClient.start(world, { cwd: world.folder(name) }))
    })
    // Operations that arrive together add up, so these come ten at a time.
    const inTens = async (
      total: number,
      action: (terminal: WireClient, name: string) => Promise<unknown>,
    ) => {
      for (let from = 0; from < total; from += 10)
        await Promise.all(names.slice(from, from + 10).map((name, at) => action(terminals[from + at]!, name)))
    }
    await measure("150 of them attaching", () => inTens(150, (it, name) => it.request("attach", { name })))
    await measure("100 of them asking", () =>
      inTens(100, (it, name) => {
        it.send("permission_request", { request_id: "1", tool_name: "Bash", preview: repeated(LOG, 3000) })
        return world.topic(name).waitForButton("Allow", SLOW)
      }),
    )
    for (const command of ["/status", "/status all", "/attach", "/last", "/usage", "/board"])
      await measure(`${command} among them`, () => ask(command))
    await measure("the overview", async () => {
      const events = await web.open("/api/events")
      for await (const line of createInterface(events)) if (JSON.parse(line).type === "overview") break
      events.destroy()
    })
  } finally {
    await world.close()
  }
}

/** With the real Claude Code, which `npm run pretest:hosts` installs. */
export const hostStalls = async (results) => {
  const { world, topic, plans, project: folder, settings, open } = await claudeWorld({ daemon: false })
  try {
    const { measure } = await startMeter(world, results)
    const ask = askIn(topic)
    editJsonFile(settings, ({ permissions }) => permissions.allow.push("Write", "Edit"))
    const terminal = await open()
    await terminal.attach()
    const write = (name: string, size: number) =>
      call("Write", { file_path: join(folder, name), content: repeated(CODE, size) }).calls
    const many = Array.from({ length: 50 }, (_, at) => write(`file${at}.ts`, 2000)).flat()
    await measure("a turn that writes 50 files and one of 300 kB", () =>
      ask(
        plans.on("write them", { calls: [...many, ...write("big.ts", 300_000)] }, { text: "All written." }),
        /All written/,
      ),
    )
    await measure("its /undo", () => ask("/undo", /Put \d+ files back/))
    const projects = join(world.home, ".claude/projects")
    const transcript = readdirSync(projects, { recursive: true, encoding: "utf8" }).find((it) =>
      it.endsWith(`${terminal.conversation()}.jsonl`),
    )!
    const row = (type: string, content: unknown) =>
      `${JSON.stringify({ type, timestamp: new Date().toISOString(), message: { role: type, content } })}\n`
    const result = (size: number) =>
      row("user", [{ type: "tool_result", tool_use_id: "a", content: repeated(LOG, size) }])
    const turn =
      row("user", "Read the logs") +
      result(20_000).repeat(200) +
      result(4 * MB) +
      row("assistant", [{ type: "text", text: repeated(LOG, 200_000) }])
    await measure("its transcript growing by 80 MB, and /last 10", () => {
      appendFileSync(join(projects, transcript), turn.repeat(10))
      return ask("/last 10", /At the desk|From chat/)
    })
  } finally {
    await world.close()
  }
}
