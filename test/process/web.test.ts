import { McpHost } from "@c3/testkit/McpHost"
import { freeAddress, holdPort, LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { Sandbox } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import Database from "better-sqlite3"
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { finished } from "node:stream/promises"
import { expect, onTestFinished, test } from "vitest"

const stateFiles = (box) =>
  readdirSync(join(box.c3Home, "state"), { withFileTypes: true, recursive: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n")

test("with no Telegram, setup ends in a chat that only its own logged-in page can use", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  box.writeConfig({ schema_version: 1, channels: { web: { enabled: false, listen: await freeAddress() } } })
  const setup = await box.run(["setup", "--web", "--hosts", "none"])
  expect(setup, setup.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining("attach to c3 web") })
  const [link] = LINK.exec(setup.stdout)
  const web = new WebClient(new URL(link).origin)
  const [doctor, status] = await Promise.all([box.run(["doctor"]), box.json("status")])
  expect(doctor.code, doctor.stdout).toBe(0)
  expect(status.problems).toEqual([])
  const conversation = status.routes.find(({ name }) => name === "web").id
  const page = `/api/messages?conversation=${conversation}`
  const shows = (text) =>
    eventually(async () => (await web.history(conversation)).find((it) => it.text.includes(text)))

  expect((await web.ask("/")).headers["content-security-policy"]).toContain("default-src 'none'")
  for (const path of [page, "/api/events", "/files/abc"]) expect((await web.ask(path)).status).toBe(401)
  expect((await web.logIn(link)).headers["set-cookie"][0]).toMatch(/HttpOnly; SameSite=Strict/)
  expect((await web.logIn(link)).status).toBe(401)
  for (const secret of [link, ...Object.values(web.headers)])
    expect(stateFiles(box)).not.toContain(secret.slice(-43))
  for (const half of ["cookie", "x-c3-key"])
    expect((await web.ask(page, undefined, { [half]: undefined })).status).toBe(401)
  expect((await web.ask(page, undefined, { host: "rebound.example" })).status).toBe(421)
  for (const origin of ["http://127.0.0.1:1", "null", undefined])
    expect((await web.send({ conversation, text: "foreign" }, [], { origin })).status).toBe(403)
  expect((await web.send({ conversation, text: "x".repeat(65_537) })).status).toBe(413)
  expect((await web.ask("/api/messages", {}, { "content-length": "99999999" })).status).toBe(413)
  expect((await web.ask("/api/messages", { not: "a form" })).status).toBe(400)

  const upload = new File(["<script>alert(1)</script>"], "page.html", { type: "text/html" })
  const message = { key: "the-same-key", conversation, text: "/status is a caption" }
  const [sent, twin] = await Promise.all([web.send(message, [upload]), web.send(message, [upload])])
  expect(twin.json.id).toBe(sent.json.id)
  await box.killDaemon()
  const host = await McpHost.start(box)
  expect(await host.text("attach")).toContain("a new topic, project")
  expect((await web.send(message, [upload])).json.id).toBe(sent.json.id)
  expect(await host.text("attach", { expr: "create pears" })).toContain("Attached to pears")
  expect(await host.text("attach", { name: "web", group: "browser" })).toContain("1 message held")
  expect(await host.text("fetch_queue")).toMatch(
    /\/status is a caption\n<c3-attachment[^>]* path=".*page\.html"/,
  )

  if (process.platform === "linux") {
    const limitFiles = (size) =>
      execFileSync("prlimit", [`--pid=${box.daemonPid}`, `--fsize=${size}:unlimited`], { env: box.env })
    const waiting = { key: "on-a-full-disk", conversation, text: "kept by the page" }
    limitFiles(0)
    expect((await web.send(waiting)).status).toBe(503)
    limitFiles("unlimited")
    await eventually(async () => (await web.send(waiting)).status === 200)
    expect((await host.text("fetch_queue")).match(/kept by the page/g)).toHaveLength(1)
  }

  const picture = join(box.folder("project"), "picture.svg")
  writeFileSync(picture, "<svg><script>alert(1)</script></svg>")
  await host.text("reply", { text: "Here it is.", media: [{ kind: "file", path: picture }] })
  for (const { files } of [sent.json, await shows("Here it is.")]) {
    const { text, headers } = await web.ask(`/files/${files[0].id}`)
    expect(text).toContain("alert(1)")
    expect(headers).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": expect.stringMatching(/^attachment/),
      "content-security-policy": expect.stringMatching(/^sandbox;/),
    })
  }
  expect((await web.ask(`/files/${sent.json.files[0].id}`, undefined, { range: "bytes=1-6" })).text).toBe(
    "script",
  )

  const asked = host.text("ask", { question: "Which fruit?", options: ["Apple", "Quince"] })
  const card = await shows("Which fruit?")
  const { data } = card.buttons.flat().find(({ text }) => text.includes("Quince"))
  expect((await web.ask("/api/taps", { key: "forged-tap", message: card.id, data: "c3:/stop" })).status).toBe(
    409,
  )
  await web.ask("/api/taps", { key: "real-tap", message: card.id, data })
  expect(await asked).toContain("Quince")

  // As if the broker had died after each send, before the outbox noted it.
  await host.close()
  await box.killDaemon()
  const database = new Database(join(box.c3Home, "state", "c3.db"))
  database.exec("update outbox set message_id = null, sent_revision = 0, in_flight = 1")
  database.close()
  await box.startDaemon()
  await web.send({ conversation, text: "/help" })
  await eventually(async () => (await web.history(conversation)).some((it) => it.replyTo?.text === "/help"))
  const texts = (await web.history(conversation)).map(({ text }) => text)
  expect(texts.filter((text) => /^(Here it is|\/status is)|Which fruit/.test(text))).toHaveLength(3)

  const ended = finished((await web.open("/api/events")).resume()).catch(() => {})
  expect((await box.run(["web", "logout"])).stdout).toContain("1 browser")
  await ended
  expect((await web.ask(page)).status).toBe(401)
  const guesses = await Promise.all(Array.from({ length: 11 }, () => web.logIn("#login=wrong")))
  expect(guesses.filter((it) => it.status === 429)).toHaveLength(1)
  expect(box.log).not.toContain("crashed")
})

test("beside Telegram: a taken port, moving between the channels, and HTTPS", async () => {
  const taken = await holdPort()
  onTestFinished(taken.close)
  const world = await World.start({
    configure: ({ channels }) => {
      channels.telegram.rate_limits = false
      channels.web = { listen: `127.0.0.1:${taken.port}` }
    },
  })
  onTestFinished(() => world.close())
  const host = await world.host()
  /** Gives what a session is told on arriving, once the config has been taken in. */
  const configure = (web, expected) => {
    world.writeConfig({ ...world.config, channels: { ...world.config.channels, web } })
    return eventually(async () => expected.test(await host.text("attach", { target: "web" })))
  }

  expect((await world.json("status")).problems).toEqual([
    expect.stringContaining("another program has that port"),
  ])
  expect(await host.text("attach", { expr: "quinces" })).not.toContain("browser")
  await host.text("attach", { expr: "orchard" })
  await configure({ listen: "100.64.0.1:8371" }, /will not listen unencrypted/)
  await configure({ listen: "127.0.0.1:0", tls: true }, /^Attached to web[^#]*login link was sent[^#]*$/)
  const [link] = LINK.exec((await world.dm.waitFor(LINK)).text)
  expect(stateFiles(world)).not.toContain(link.slice(-43))

  const { path } = await world.json("web", "ca")
  const web = new WebClient(new URL(link).origin, { ca: readFileSync(path) })
  expect((await web.logIn(link)).headers["set-cookie"][0]).toContain("; Secure")
  expect((await web.ask("/ca.crt")).text).toBe(readFileSync(path, "utf8"))
  if (existsSync("/usr/bin/openssl"))
    expect(String(execFileSync("/usr/bin/openssl", ["x509", "-in", path, "-text"], { env: {} }))).toMatch(
      /Name Constraints: critical\s+Permitted:\s+DNS:localhost\s+IP:127[^]*IP:100.64.0.0\/255.192.0.0\s+IP:FD7A:115C:A1E0:0:0:0:0:0\/FFFF:FFFF:FFFF:0/,
    )
  expect(await host.text("attach", { expr: "Telegram" })).toContain("Attached to orchard")
  expect(await host.text("attach", { expr: "web" })).toContain("browser is logged in")
  await configure(
    { listen: "127.0.0.1:0", tls: true, public_url: "https://desk.example" },
    /not made for desk/,
  )

  // A proxy such as Tailscale Serve ends TLS, and passes on the page's own Origin.
  const [listen, origin] = [await freeAddress(), "https://desk.example"]
  await configure({ listen, public_url: origin }, /at https:..desk.example/)
  const proxied = new WebClient(`http://${listen}`)
  expect((await proxied.ask("/", undefined, { host: "desk.example", origin })).status).toBe(200)

  await host.text("attach", { name: "web", create: true })
  expect(await host.call("attach", { expr: "web" })).toMatchObject({
    text: expect.stringContaining("both a topic"),
  })
})

test("with no Telegram, neither the login page nor `c3 stop` speaks of it", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const listen = await freeAddress()
  box.writeConfig({ schema_version: 1, channels: { web: { listen } } })
  await box.startDaemon()
  expect((await new WebClient(`http://${listen}`).ask("/api/link")).json).toEqual({ canSend: false })
  expect((await box.run(["stop"])).stdout).toBe("c3 has stopped. To start it again, run: c3 start\n")
})
