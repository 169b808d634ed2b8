import { SAMPLE_FILE } from "@c3/testkit/speech/Sample"
import { SpeechServer } from "@c3/testkit/speech/SpeechServer"
import { textsOf, WireClient } from "@c3/testkit/WireClient"
import { World } from "@c3/testkit/World"
import { once } from "node:events"
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { createServer } from "node:net"
import { dirname, join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const GUEST = 4242
const now = new Date().toISOString()

const write = (path: string, content: string | Buffer | object) => {
  mkdirSync(dirname(path), { recursive: true })
  const bytes = typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content)
  writeFileSync(path, bytes)
  return path
}
const snapshot = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [name, readFileSync(join(folder, name), "latin1"), statSync(join(folder, name)).mtimeMs])

/** A world whose home has the Go C3's config and state in their usual places. */
const start = async (daemon: boolean) => {
  const world = await World.start({
    daemon,
    configure: (config) => (config.channels.telegram.rate_limits = false),
  })
  onTestFinished(() => world.close())
  const { chatId, topicId } = world.topic()
  const state = join(world.home, ".local/state/c3")
  const place = {
    channel: "telegram",
    chat_id: chatId,
    topic_id: topicId,
    name: "orchard",
    last_attached_at: now,
  }
  const goConfig = write(join(world.home, ".config/c3/mappings.json"), {
    ...world.config,
    // The Go C3 has no such key.
    board: undefined,
    allowlist: { ...world.config.allowlist, guests: [GUEST] },
    colour: "green",
    mappings: { "/srv/fruit": { ...place, pinned: true } },
    session_attachments_by_cli: {
      quill: {
        kept: place,
        left: { ...place, detached: true },
        stale: { ...place, last_attached_at: "2020-01-01T00:00:00Z" },
        broken: { ...place, chat_id: "x" },
      },
    },
    session_attachments: { older: { ...place, chat_id: world.operator.id, topic_id: undefined } },
  })
  const row = (MessageID: number, Text: string, fields: object = {}) =>
    JSON.stringify({
      MessageID,
      Sender: { UserID: world.operator.id, Username: "operator" },
      Text,
      Attachments: null,
      ReplyTo: null,
      Timestamp: "2026-03-09T18:00:00Z",
      ...fields,
    })
  const queue = join(state, "queue", `telegram__${chatId}__${topicId}`)
  const offset = (id: number) =>
    write(join(state, "telegram-offset.json"), { highest_completed_update_id: id })
  const queued = async () =>
    (
      await world.json<Array<{ state: string; message: { text: string; sender: { role: string } } }>>(
        "queue",
        "show",
      )
    ).map(({ state: kept, message }) => `${kept} ${message.sender.role} ${message.text}`)
  return { world, state, goConfig, row, queue, offset, queued }
}

test("with no broker running, everything comes over once, ahead of what Telegram still holds", async () => {
  const { world, state, goConfig, row, queue, offset, queued } = await start(false)
  const topic = world.topic()
  const [handled, stored] = [topic.say("handled"), topic.say("stored"), topic.say("new")]
  const pending = await fetch(`${world.telegram.url}/bot${world.telegram.token}/getUpdates`)
  const handledUpdate = ((await pending.json()) as { result: Array<{ update_id: number }> }).result[0]!
    .update_id
  offset(handledUpdate)
  const polls = world.telegram.calls.length
  write(
    `${queue}.jsonl`,
    [row(handled.id, "handled"), "", row(900, "/status"), row(stored.id, "stored"), '{"Mess'].join("\n"),
  )
  write(`${queue}.cur`, "2\n")
  write(
    join(state, "queue", `telegram__${GUEST}__none.jsonl`),
    row(1, "from a guest", { Sender: { UserID: GUEST } }),
  )
  write(join(state, "queue/.trash", "telegram__1__none.1.jsonl"), row(2, "trash"))
  write(`${queue}.jsonl.tmp`, row(3, "draft"))
  rmSync(world.configFile)
  const source = snapshot(world.home)

  const counts = { topics: 1, resumes: 3, mappings: 1, messages: 3, setAside: 1, offset: handledUpdate + 1 }
  expect(await world.json("import", "--dry-run")).toMatchObject({
    dryRun: true,
    ...counts,
    unknownKeys: ["colour", "mappings./srv/fruit.pinned"],
    unreadable: [
      { file: goConfig, reason: expect.stringContaining("quill.broken") },
      { file: `${queue}.jsonl`, line: 5, reason: "it is not valid JSON" },
    ],
  })
  expect(readdirSync(world.c3Home)).toEqual([])
  const { stdout, code } = await world.run(["import"])
  expect(code).toBe(0)
  expect(stdout).toContain(
    "Imported 1 topic, 3 resume records, 1 folder mapping, 3 messages, the Telegram offset.",
  )
  expect(stdout).toContain('"open": true')
  expect(world.telegram.calls).toHaveLength(polls)
  expect(snapshot(world.home)).toEqual(source)

  await world.startDaemon()
  await world.telegram.confirmed()
  expect((await queued()).toSorted((a, b) => a[0]!.localeCompare(b[0]!))).toEqual([
    "aside member from a guest",
    "queued operator /status",
    "queued operator stored",
    "queued operator new",
  ])

  const recover = async (id: string, cli = "quill") => {
    const client = await WireClient.start(world, { cli, cwd: `/srv/${id}` })
    return { client, result: await client.request("recover_session", { stable_session_id: id }) }
  }
  for (const id of ["left", "stale"]) expect((await recover(id)).result.recovered).toBe(false)
  const { client: other, result } = await recover("older", "nib")
  expect(result).toMatchObject({ recovered: true, name: "dm" })
  other.send("release")
  expect((await other.request("attach", { cwd: "/srv/fruit" })).proposal.suggestions[0]).toMatchObject({
    name: "orchard",
    reason: "this project",
  })
  const { client } = await recover("kept")
  const texts: Array<string> = []
  while (texts.length < 3) {
    const push = await client.next("inbound")
    texts.push(...textsOf(push))
    client.ack(push)
  }
  await client.request("list_topics")

  expect(await world.json("import", state)).toMatchObject({
    topics: 0,
    resumes: 0,
    mappings: 0,
    messages: 0,
    alreadyHere: 3,
    offset: null,
  })
  expect(await queued()).toEqual(["aside member from a guest"])
})

test("into a running broker, the backlog goes ahead of newer messages and repeats none", async () => {
  const { world, row, queue, offset, queued } = await start(true)
  const [both] = [world.topic().say("both"), world.topic().say("newer")]
  await world.telegram.confirmed()
  write(`${queue}.jsonl`, `\uFEFF${row(901, "older")}\r\n${row(both.id, "both")}\r\n`)
  offset(1)
  expect(await world.json("import")).toMatchObject({ messages: 1, alreadyHere: 1, offset: null })
  expect(await queued()).toEqual(["older", "both", "newer"].map((text) => `queued operator ${text}`))

  utimesSync(offset(2 ** 30), 0, 0)
  expect((await world.run(["import"])).stdout).toContain("over a week old")
  const missing = await world.run(["import", "nowhere"])
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("has no queue folder") })
})

test("a pending voice note is transcribed once the broker runs, and a finished one is not", async () => {
  const { world, row, queue } = await start(false)
  const server = await SpeechServer.start()
  onTestFinished(() => server.close())
  write(join(world.c3Home, "speech.env"), server.keyFile("openai"))
  const voice = (text: string, isPending: boolean) => {
    const { id, wire } = world
      .topic()
      .sendFile({ kind: "voice", name: "note.oga", content: readFileSync(SAMPLE_FILE) })
    const FileID = wire.voice!.file_id
    return row(id, text, {
      Attachments: [{ Kind: "voice", FileID }],
      _c3_voice_pending: isPending ? [FileID] : null,
    })
  }
  write(`${queue}.jsonl`, `${voice("Heard: Bump the deps.", false)}\n${voice("(placeholder)", true)}\n`)
  world.telegram.updates.dropPending()
  expect(await world.json("import")).toMatchObject({ messages: 2, pendingVoice: 1 })

  await world.startDaemon()
  await world.topic().waitFor("Run the tests.")
  const client = await WireClient.start(world, { cannot_render_channels: true })
  await client.request("attach", { name: "orchard" })
  const { messages } = await client.request("fetch_queue")
  expect(messages).toMatchObject([
    { Text: "Heard: Bump the deps." },
    { Text: "[Transcribed voice]: Run the tests." },
  ])
  expect(world.telegram.callsTo("getFile")).toHaveLength(1)
  const again = await client.request("retranscribe", { file_id: messages[0].Attachments[0].FileID })
  expect(again).toMatchObject({ op: "retranscribe_result", text: expect.stringContaining("Run the tests.") })
})

test("setup offers the import before it starts a broker", async () => {
  const { world, row, queue } = await start(false)
  write(`${queue}.jsonl`, row(901, "older"))
  const setup = async () => (await world.run(["setup", "--hosts", "none"])).stdout
  expect(await setup()).toMatch(/^The Go C3's topics and backlog are in .* run: c3 import$/m)
  await world.run(["import"])
  expect(await setup()).not.toContain("Go C3")
})

test("neither the import nor the daemon runs beside the Go broker", async () => {
  const { world, offset } = await start(false)
  offset(1)
  const refused = { code: 1, stderr: expect.stringContaining("The Go C3's broker is running") }
  const run = world.env.XDG_RUNTIME_DIR!
  const sameFolder = { env: { C3_RUN_DIR: run } }
  symlinkSync("/bin/sleep", join(world.bin, "c3-broker"))
  const broker = world.spawn(join(world.bin, "c3-broker"), ["600"])
  const pidFile = write(join(run, "c3-broker.pid"), `${broker.child.pid}`)
  expect(await world.run(["import"])).toMatchObject(refused)
  await broker.kill()

  const server = createServer((socket) => socket.destroy()).listen(join(run, "c3.sock"))
  onTestFinished(() => void server.close())
  await once(server, "listening")
  expect(await world.run(["daemon"], sameFolder)).toMatchObject(refused)
  expect(readFileSync(pidFile, "utf8")).toBe(`${broker.child.pid}`)
  expect(existsSync(join(world.c3Home, "state", "c3.db"))).toBe(false)
  await once(server.close(), "close")

  // Another program has since been given the dead broker's pid.
  write(pidFile, `${process.pid}`)
  expect((await world.run(["import"], sameFolder)).code).toBe(0)
})

test("the Go C3's shims, entries and plugins are found, and only they are removed", async () => {
  const { world } = await start(false)
  const home = (path: string) => join(world.home, path)
  const goProgram = (text: string) => Buffer.from(`\x7fELF \xff Go buildinf: ${text}`, "latin1")
  const launcher = write(home("opt/launcher"), goProgram("C3_CODEX_REAL"))
  symlinkSync(launcher, join(world.bin, "codex"))
  write(home(".local/bin/claude"), goProgram("C3_CLAUDE_REAL"))
  const wrapper = write(join(world.bin, "claude"), "#!/bin/sh\nexec $C3_CLAUDE_REAL\n")
  const other = write(home("go/bin/codex"), goProgram("another program"))
  const ours = { mcpServers: { c3: { command: process.execPath, args: ["/opt/c3/bin/c3.cjs", "adapter"] } } }
  const own = write(home(".deepagents/.mcp.json"), ours)
  const cursor = write(home(".cursor/mcp.json"), {
    mcpServers: { c3: { command: "/opt/c3-cursor-adapter" }, db: { command: "db" } },
  })
  const codex = write(
    home(".codex/config.toml"),
    '# mine\nmodel = "m"\n\n[mcp_servers.c3_codex]\ncommand = "c3-codex-adapter"\n',
  )
  write(home(".grok/config.toml"), "= broken")
  write(home(".gemini/antigravity-cli/plugins/c3/mcp_config.json"), {
    mcpServers: { c3: { command: "c3-agy-adapter" } },
  })
  const marketplace = (source: object) => ({
    enabledPlugins: { "c3@c3": true, "x@y": true },
    extraKnownMarketplaces: { c3: { source } },
  })
  const settings = write(
    home(".claude/settings.json"),
    marketplace({ source: "github", repo: "Andrometiq/c3" }),
  )

  type Report = { leftovers: Array<{ what: string; removed: boolean }>; notes: Array<string> }
  const before = snapshot(world.home)
  const found = await world.json<Report>("import")
  expect(found.leftovers.map(({ what }) => what)).toEqual([
    "the codex shim",
    "the claude shim",
    "the Claude Code plugin c3@c3",
    "the MCP server c3_codex",
    "the MCP server c3",
    "the Antigravity plugin",
  ])
  expect(found.notes.at(-1)).toContain("config.toml is not valid TOML")
  await world.json("import", "--dry-run", "--remove-old")
  expect(snapshot(world.home)).toEqual(before)

  expect((await world.json<Report>("import", "--remove-old")).leftovers.every(({ removed }) => removed)).toBe(
    true,
  )
  const read = (path: string) => JSON.parse(readFileSync(path, "utf8"))
  expect([launcher, wrapper, other, join(world.bin, "codex")].map(existsSync)).toEqual([
    true,
    true,
    true,
    false,
  ])
  expect(readFileSync(codex, "utf8")).toBe('# mine\nmodel = "m"\n')
  expect(read(cursor)).toEqual({ mcpServers: { db: { command: "db" } } })
  expect(read(own)).toEqual(ours)
  expect(read(settings).enabledPlugins).toEqual({ "x@y": true })

  write(settings, marketplace({ source: "directory", path: join(world.c3Home, "state", "claude-plugin") }))
  expect((await world.json<Report>("import")).leftovers).toEqual([])
})
