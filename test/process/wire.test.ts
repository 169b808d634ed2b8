import { eventually } from "@c3/testkit/Waiting"
import { textsOf, WireClient } from "@c3/testkit/WireClient"
import { World, type WorldOptions } from "@c3/testkit/World"
import { FastCheck as fc } from "effect"
import { readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const MAX_FRAME = 4 * 1024 * 1024

const start = async ({ configure, ...options }: WorldOptions = {}) => {
  const world = await World.start({
    ...options,
    configure: (config, self) => {
      config.channels.telegram.rate_limits = false
      configure?.(config, self)
    },
  })
  onTestFinished(() => world.close())
  return world
}

const attached = async (world: World, hello: object = {}, name = "orchard") => {
  const client = await WireClient.start(world, hello)
  expect(await client.request("attach", { name })).toMatchObject({ ok: true })
  return client
}

/** Everything sent before this has been handled once it returns. */
const settled = (client: WireClient) => client.request("list_topics")
const fetched = async (client: WireClient, fields: object = {}): Promise<Array<string>> =>
  (await client.request("fetch_queue", fields)).messages.map(({ Text }: { Text: string }) => Text)
const queued = async (world: World) =>
  (await world.json<Array<{ message: { text: string } }>>("queue", "show")).map(({ message }) => message.text)

test("a session from hello to bye", async () => {
  const world = await start()
  const topic = world.topic()
  const place = {
    channel: "telegram",
    chat_id: topic.chatId,
    topic_id: topic.topicId,
    name: "orchard",
    group: "home",
  }
  expect(statSync(join(world.c3Home, "run", "c3.sock")).mode & 0o777).toBe(0o600)
  const first = topic.say("is CI green?")
  await topic.waitFor("Held")

  const client = await WireClient.open(world)
  const holder = { cli: "quill", pid: process.pid, cwd: "/srv/orchard" }
  expect(await client.request("hello", { ...holder, delivery: { version: 1 } })).toEqual({
    op: "hello_ack",
    conn_id: 1,
    auto_attached: false,
    no_mapping: true,
    protocol_version: 1,
    capabilities: expect.objectContaining({ Channel: "telegram", MaxMessageRunes: 4096 }),
  })
  await expect(client.call("reply", { text: "early" })).rejects.toThrow("not attached")
  client.send("attach", { expr: "orchard", name: "", topic_id: 0, create: false, group: null })
  await eventually(() => client.unread.length === 2)
  expect(client.unread.map(({ op }) => op)).toEqual(["attached", "inbound"])
  const unix = first.wire.date
  expect(await client.next("attached")).toMatchObject({
    ok: true,
    status: "ok",
    ...place,
    queued_count: 1,
    queued_summary: [
      { message_id: first.id, sender: "operator", kind: "text", unix, preview: "is CI green?" },
    ],
  })
  const push = await client.next("inbound")
  expect(push).toEqual({
    op: "inbound",
    covered: 1,
    delivery_token: expect.any(String),
    inbound: {
      Channel: "telegram",
      ChatID: topic.chatId,
      TopicID: topic.topicId,
      MessageID: first.id,
      Sender: { UserID: world.operator.id, Username: "operator" },
      Text: "is CI green?",
      Attachments: null,
      ReplyTo: null,
      Timestamp: new Date(unix * 1000).toISOString().replace(".000", ""),
      V: 1,
      ConvKind: "group",
    },
  })
  client.ack(push, { delivery_token: "another" })
  await settled(client)
  expect(await queued(world)).toEqual(["is CI green?"])
  client.ack(push)
  await topic.until(() => first.reaction === "👀")

  await client.call("send_typing")
  await topic.until(() => topic.typing)
  const sent = await client.call("reply", { text: "Yes.", reply_to: first.id })
  const answer = await topic.waitFor("Yes.")
  expect(sent).toBe(`sent (id: ${answer.id})`)
  expect(await client.call("edit_message", { message_id: answer.id, text: "Yes!" })).toBe(
    `edited (id: ${answer.id})`,
  )
  expect(await client.call("react", { message_id: first.id, emoji: "🔥" })).toBe("reacted")
  expect(await client.request("tool_call", { name: "reply", args: { text: "x", chat_id: null } })).toEqual({
    op: "tool_result",
    id: expect.any(String),
    error: { code: -32000, message: expect.stringContaining("no chat_id") },
  })
  await expect(client.call("detach")).rejects.toThrow("unknown tool")

  topic.reply(answer, "thanks")
  const reply = await client.next("inbound")
  expect(reply.inbound.ReplyTo).toMatchObject({ MessageID: answer.id, Text: "Yes!" })
  client.ack(reply, { delivery_token: undefined })
  expect((await settled(client)).topics).toEqual([{ ...place, claimed_by: holder }])
  client.send("release")
  expect((await settled(client)).topics).toEqual([place])
  client.send("bye")
  await client.closed
  expect(client.unread).toEqual([])
  expect(await queued(world)).toEqual([])
})

test("each proposal has its shape, and stealing and observing wait for a tap", async () => {
  const world = await start({
    topics: ["orchard", "dm"],
    configure: ({ channels: { telegram }, allowlist }, self) => {
      const side = self.telegram.forum("Side", self.operator)
      telegram.groups.side = { chat_id: side.chatId }
      allowlist.groups.push(side.chatId)
      const topic = {
        chat_id: side.chatId,
        topic_id: side.createTopic("far").topicId,
        name: "far",
        group: "side",
      }
      telegram.topics = [...(telegram.topics as Array<object>), topic]
    },
  })
  const topic = world.topic()
  const owner = await attached(world, { cannot_render_channels: true })
  const holder = { cli: "quill", pid: process.pid, cwd: world.home }
  const client = await WireClient.start(world, { cwd: "/srv/pears" })
  const propose = async (fields: object) => {
    const { proposal, ...rest } = await client.request("attach", fields)
    expect(rest).toEqual({ op: "attached", ok: false, needs_confirmation: true })
    return proposal
  }
  const create = (name: string) => ({ action: "create", channel: "telegram", group: "home", name })
  const ids = { chat_id: topic.chatId, topic_id: topic.topicId }

  expect(await propose({ cwd: "/srv/plums" })).toMatchObject({
    action: "pick_topic",
    project: "plums",
    has_more: true,
    suggestions: [
      { kind: "attach_existing", name: "orchard", group: "home", ...ids, claimed_by: holder },
      { kind: "attach_existing" },
      { kind: "create", name: "plums" },
    ],
  })
  expect(await propose({ name: "new" })).toEqual(create("new"))
  expect(await propose({ name: "far" })).toMatchObject({
    action: "use_existing_other_group",
    existing: { name: "far", group: "side" },
    alternative: create("far"),
  })
  expect(await propose({ target: "dm" })).toMatchObject({
    action: "disambiguate_dm",
    existing: { topic_id: world.topic("dm").topicId },
  })
  expect(await propose({ name: "orchard" })).toMatchObject({ action: "force_steal", name: "orchard", holder })
  for (const bad of [{ ...ids, chat_id: -5 }, { ...ids, group: "side" }, { channel: "irc" }, { name: 7 }])
    expect(await client.request("attach", bad)).toEqual({
      op: "attached",
      ok: false,
      err: expect.any(String),
    })
  expect(await client.request("attach", { name: "far", policy_rejected: true })).toMatchObject({
    ok: false,
    status: "policy_rejected",
  })
  expect(await client.request("attach", { expr: "create pears" })).toMatchObject({ ok: true, name: "pears" })
  const dm = await client.request("attach", { target: "dm", steal: true, replay: true })
  expect(dm).toMatchObject({ ok: true, chat_id: world.operator.id })
  expect(dm).not.toHaveProperty("topic_id")
  await client.call("reply", { text: "no greeting" })
  expect(world.dm.botTexts).toEqual(["no greeting"])

  topic.say("waiting")
  await topic.waitFor("Held")
  expect(await client.request("observe", { name: "nope" })).toMatchObject({ ok: false, status: "not_found" })
  const observing = client.request("observe", { name: "orchard" })
  topic.tap("Allow", { on: await topic.waitFor("read orchard?") })
  expect(await observing).toMatchObject({
    ok: true,
    status: "ok",
    holder,
    held_by_you: false,
    messages: [{ Text: "waiting" }],
    remaining: 0,
  })

  const stealing = client.request("attach", { name: "orchard", steal: true })
  const card = await topic.waitFor("Hand orchard")
  expect((await settled(client)).topics[0].claimed_by).toEqual(holder)
  topic.tap("Allow", { on: card })
  expect(await stealing).toMatchObject({ ok: true, name: "orchard" })
  expect(textsOf(await client.next("inbound"))).toEqual(["waiting"])
  await expect(owner.call("reply", { text: "mine" })).rejects.toThrow("not attached")
})

test("claims follow the process, and rows stay until they are acked", async () => {
  const world = await start()
  const topic = world.topic()
  const host = world.spawn("sleep", ["600"])
  const identity = { pid: host.child.pid }
  for (const text of ["one", "two", "three"]) topic.say(text)
  await world.telegram.confirmed()

  let client = await attached(world, identity)
  client.send("recover_session", { stable_session_id: "chat-1" })
  const burst = await client.next("inbound")
  expect(burst).toMatchObject({ covered: 3, inbound: { Text: "one\ntwo\nthree" } })
  expect(await client.next("recover_session_result")).toEqual({
    op: "recover_session_result",
    recovered: false,
  })
  client.ack(burst, { ok: false })
  client.ack(burst)
  await settled(client)
  expect(await fetched(client)).toEqual(["one", "two", "three"])
  await client.close()

  const rival = await WireClient.start(world)
  expect((await rival.request("attach", { name: "orchard" })).proposal.action).toBe("force_steal")
  await world.restartDaemon()
  client = await WireClient.start(world, identity)
  const again = await client.next("inbound")
  expect(again).toMatchObject({ covered: 3, inbound: { PossibleRepeat: true } })
  client.ack(again, { count: 0 })
  await settled(client)
  await client.close()

  const resumed = await WireClient.start(world, { render_state: "queue_only" })
  await host.kill()
  expect(await resumed.request("recover_session", { stable_session_id: "chat-1" })).toMatchObject({
    recovered: true,
    name: "orchard",
    queued_count: 3,
  })
  expect((await resumed.request("recover_session", { stable_session_id: "chat-2" })).err).toContain("once")
  expect(resumed.unread).toEqual([])
  resumed.send("render_state", { render_state: "capable" })
  resumed.ack(await resumed.next("inbound"))
  await settled(resumed)
  expect(await queued(world)).toEqual([])
})

test("a fetch retires on the frame after its answer, and on no other", async () => {
  const world = await start()
  const pullOnly = { cannot_render_channels: true }
  const notes = Array.from({ length: 120 }, (_, index) => `note ${index}`)
  let client = await attached(world, pullOnly)
  for (const note of notes) world.topic().say(note)
  await world.telegram.confirmed()

  expect(await client.request("fetch_queue")).toMatchObject({ remaining: 117 })
  expect(await fetched(client, { all: true })).toEqual(notes)
  client.send("fetch_queue", { id: "x".repeat(1025), ack: true })
  expect((await client.next("fetch_queue_result")).err).toContain("1 KiB")
  client.socket.write('{"op":"fetch_queue","id":"f","ack":true}\n{"op":"bye"}\n')
  await client.closed

  client = await WireClient.start(world, pullOnly)
  expect(await fetched(client, { ack: true, limit: 2 })).toEqual(notes.slice(0, 2))
  expect(await fetched(client, { ack: true, all: true })).toEqual(notes.slice(2))
  await client.close()

  client = await WireClient.start(world, pullOnly)
  expect(await fetched(client, { ack: true, limit: 117 })).toEqual(notes.slice(2, 119))
  client.send("bye")
  await client.closed
  expect(await queued(world)).toEqual(["note 119"])
})

test("questions and permissions get one verdict each, across a crash", async () => {
  const world = await start()
  const topic = world.topic()
  let client = await WireClient.start(world)
  const question = { ask_id: "a", question: "Ship it?", options: ["yes", "no"], allow_skip: true }
  expect(await client.request("ask_register", question)).toMatchObject({ ask_id: "a", ok: false })
  await client.request("attach", { name: "orchard" })
  const ask = async () => {
    const { message_id } = await client.request("ask_register", question)
    return topic.waitFor(({ id }) => id === message_id)
  }
  topic.tap("yes", { on: await ask() })
  expect(await client.next("ask_result")).toEqual({
    op: "ask_result",
    ask_id: "a",
    answer: { selected: ["yes"] },
  })
  topic.reply(await ask(), "after lunch")
  expect((await client.next("ask_result")).answer).toEqual({ text: "after lunch" })
  topic.tap("Skip", { on: await ask() })
  expect((await client.next("ask_result")).answer).toEqual({ skipped: true })

  const request = () => {
    const after = topic.botMessages.at(-1)!
    client.send("permission_request", { request_id: "1", tool_name: "Bash", preview: "git push" })
    return topic.waitForButton("Allow", { after })
  }
  let card = await request()
  expect(card.text).toBe("🔐 Permission: Bash\n\ngit push")
  // The broker has recorded the card's send once it has made a later one.
  await topic.command("/mirror")
  await world.restartDaemon()
  topic.tap("Allow", { on: card })
  await world.telegram.confirmed()
  client = await WireClient.start(world)
  expect(await client.next("permission_verdict")).toEqual({
    op: "permission_verdict",
    request_id: "1",
    behavior: "allow",
  })

  // The same id and command again is a new request, which the old verdict must not answer.
  topic.tap("Deny", { on: await request() })
  expect((await client.next("permission_verdict")).behavior).toBe("deny")

  // An adapter that repeats its request as it reconnects gets the saved verdict, and no second card.
  card = await request()
  await topic.command("/mirror")
  await world.restartDaemon()
  topic.tap("Allow", { on: card })
  await world.telegram.confirmed()
  client = await WireClient.start(world)
  client.send("permission_request", { request_id: "1", tool_name: "Bash", preview: "git push" })
  expect((await client.next("permission_verdict")).behavior).toBe("allow")
  await settled(client)
  await topic.command("/mirror")
  expect(topic.botMessages.findLast(({ text }) => text.includes("git push"))).toBe(card)

  for (const [op, fields, ending] of [
    ["permission_settled", { request_id: "1", outcome: "allow" }, /at the desk/],
    ["release", {}, /stopped waiting/],
  ] as const) {
    card = await request()
    client.send(op, fields)
    await topic.until(() => card.buttons.length === 0)
    expect(card.text).toMatch(ending)
  }
  await settled(client)
  expect(client.unread).toEqual([])
})

test("albums, forwards, reactions, taps and polls reach an adapter", async () => {
  const world = await start()
  const topic = world.topic()
  const client = await attached(world)
  const taken = async () => {
    const push = await client.next("inbound")
    if (push.delivery_token) client.ack(push)
    return push.inbound
  }
  const photos = ["a", "b"].map((content) =>
    topic.sendFile({ kind: "photo", name: "p.jpg", content, album: "7" }),
  )
  const album = await taken()
  expect(album).toMatchObject({
    MediaGroupID: "7",
    Attachments: photos.map(({ id }) => ({ Kind: "photo", SourceMessageID: id })),
  })
  const path = await client.call("download_attachment", { file_id: album.Attachments[1].FileID })
  expect(readFileSync(path, "utf8")).toBe("b")
  topic.forward("hearsay", "Someone")
  expect((await taken()).ForwardOrigin).toEqual({ Kind: "hidden_user", Name: "Someone" })

  await client.call("reply", { text: "Go on?", buttons: [[{ text: "Go", data: "go" }]] })
  const question = await topic.waitFor("Go on?")
  topic.reply(question, "why?")
  expect((await taken()).ReplyTo.User).toEqual({
    UserID: question.wire.from!.id,
    Username: question.wire.from!.username,
  })
  const on = { MessageID: question.id, Actor: { UserID: world.operator.id } }
  topic.react(question, "🔥")
  topic.tap("Go", { on: question })
  expect(await taken()).toMatchObject({ Kind: "reaction", Event: { Reaction: { ...on, Added: ["🔥"] } } })
  expect(await taken()).toMatchObject({ Kind: "callback", Event: { Callback: { ...on, Data: "go" } } })

  const sent = await client.call("poll", { question: "Lunch?", options: ["soup", "salad"] })
  const poll = await topic.waitFor(({ id }) => sent === `sent (id: ${id})`)
  topic.vote(poll, ["soup"])
  expect((await taken()).Event.PollResult).toMatchObject({ Question: "Lunch?", TotalVoters: 1 })
  expect(await client.call("stop_poll", { message_id: poll.id })).toContain("soup")
})

test("only an adapter that says its host checks tools gets members' messages", async () => {
  const world = await start({
    topics: ["orchard", "pears"],
    configure: (config) => Object.assign(config.channels.telegram.groups.home!, { open: true }),
  })
  const from = world.telegram.user("Member", { username: "member" })
  const silent = await attached(world)
  const checking = await attached(world, { cwd: "/srv/pears", capabilities: ["checks_tools"] }, "pears")
  for (const name of ["orchard", "pears"]) world.topic(name).say("hello", { from })
  expect((await checking.next("inbound")).inbound.Sender).toEqual({
    UserID: from.id,
    Username: "member",
    Role: "member",
  })
  await world.topic().waitFor("set aside")
  expect(silent.unread).toEqual([])
})

test("the handshake, version skew, line endings and the frame limit", async () => {
  const world = await start()
  for (const [line, err] of [
    ['{"op":"attach"}', "expected hello first"],
    ["hello", "expected hello first"],
    ['{"op":"hello","pid":"7"}', "malformed hello"],
  ]) {
    const stranger = await WireClient.open(world)
    stranger.socket.write(`${line}\n`)
    await stranger.closed
    expect(stranger.unread).toEqual([{ op: "error", err }])
  }

  const brief = await WireClient.open(world)
  brief.socket.end(
    '{"op":"hello"}\r\n{"op":"attach","name":"orchard"}\r\n{"op":"tool_call","id":"1","name":"reply","args":{"text":"last"}}',
  )
  await brief.closed
  expect(brief.unread.map(({ op }) => op)).toEqual(["hello_ack", "attached", "tool_result"])
  expect(brief.unread[2]!.result.content[0].text).toMatch(/^sent/)

  const current = await attached(world)
  world.topic().say("kept")
  const push = await current.next("inbound")
  const newer = await WireClient.start(world, { protocol_version: 2 })
  await current.closed
  for (const op of ["attach", "recover_session", "fetch_queue"])
    expect((await newer.request(op, { ack: true, stable_session_id: "s" })).err).toContain(
      "protocol version 2",
    )
  newer.ack(push)
  newer.send("release")
  for (const op of ["inbound_delivered", "release"]) expect((await newer.next("error")).err).toContain(op)
  expect(await fetched(newer)).toEqual(["kept"])
  expect(await newer.call("reply", { text: "still here" })).toMatch(/^sent/)

  const padded = (size: number) => `${'{"op":"list_topics"}'.padEnd(size)}\n`
  newer.socket.write(padded(MAX_FRAME))
  await newer.next("topics_list")
  newer.socket.write(padded(MAX_FRAME + 1))
  await newer.closed
  expect(newer.unread).toEqual([{ op: "error", err: expect.stringContaining("4 MiB") }])
})

test("garbage and unknown ops never crash the broker or answer a prompt", async () => {
  const world = await start()
  const topic = world.topic()
  const asker = await attached(world)
  asker.send("permission_request", { request_id: "1", tool_name: "Bash", preview: "git push" })
  const card = await topic.waitForButton("Allow")

  const ops =
    "hello hello_ack attach release list_topics tool_call fetch_queue inbound_delivered recover_session ask_register ask_result permission_request permission_settled permission_verdict retranscribe observe render_state error __proto__ constructor".split(
      " ",
    )
  const keys =
    "id name args limit all ack ok count topic_id expr options question ask_id request_id behavior outcome render_state".split(
      " ",
    )
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom("1", "allow", "reply", true, 1))
  const frames = (op: fc.Arbitrary<string>) =>
    fc
      .tuple(op, fc.dictionary(fc.constantFrom(...keys), value))
      .map(([name, fields]) => Buffer.from(JSON.stringify({ ...fields, op: name })))
  const stream = (op: fc.Arbitrary<string>) =>
    fc.sample(fc.oneof(frames(op), frames(op), fc.uint8Array({ maxLength: 80 })), { seed: 3, numRuns: 1500 })
  const deep = Buffer.from(`{"op":"attach","name":${"[".repeat(50_000)}${"]".repeat(50_000)}}`)

  const other = await WireClient.start(world, { cwd: "/srv/other" })
  const unknown = fc.oneof(fc.string(), fc.constantFrom("permission_verdict", "ask_result", "toString"))
  for (const [client, lines] of [
    [other, [deep, ...stream(fc.constantFrom(...ops))]],
    [asker, stream(unknown)],
  ] as const) {
    const bytes = Buffer.concat(lines.flatMap((line) => [line, Buffer.from("\n")]))
    for (let at = 0; at < bytes.length; at += 997) client.socket.write(bytes.subarray(at, at + 997))
    await client.request("fetch_queue")
    expect(client.unread.filter(({ op }) => op === "error").length).toBeGreaterThan(400)
    expect(client.unread.filter(({ op }) => op === "permission_verdict")).toEqual([])
  }
  expect(world.log).not.toContain("crashed")
  topic.tap("Deny", { on: card })
  expect((await asker.next("permission_verdict")).behavior).toBe("deny")
})
