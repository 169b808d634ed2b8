import { StandIn } from "@c3/fake-telegram/StandIn"
import { Sandbox, LAUNCHER } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"

const CODE = /the code (\w{4}-\w{4})/

const emptyHome = async () => {
  const telegram = await StandIn.start()
  const box = new Sandbox()
  box.env.C3_TELEGRAM_API_URL = telegram.url
  onTestFinished(async () => {
    await box.close()
    await telegram.close()
  })
  const person = telegram.user("Operator", { username: "operator" })
  const saved = () => JSON.parse(readFileSync(box.configFile, "utf8"))
  return { telegram, box, person, dm: telegram.dm(person), saved }
}

/** A `claude` that only notes its arguments, in the file that this returns. */
const fakeHost = (box) => {
  const calls = join(box.root, "host-calls")
  writeFileSync(join(box.bin, "claude"), `#!/bin/sh\necho "$@" >> ${calls}\n`, { mode: 0o755 })
  return calls
}

/** A `systemctl` that notes its arguments and fails, as on a machine with no user session. */
const fakeServiceManager = (box) => {
  const calls = join(box.root, "manager-calls")
  writeFileSync(join(box.bin, "systemctl"), `#!/bin/sh\necho "$@" >> ${calls}\nexit 1\n`, { mode: 0o755 })
  return calls
}

it("takes an empty home to a working topic, through the group's upgrade to a supergroup", async () => {
  const { telegram, box, person, dm, saved } = await emptyHome()
  const setup = box.start(["setup", "--hosts", "none"])
  setup.child.stdin.end(`\uFEFFUse this token to access the HTTP API (10:12):\r\n${telegram.token}\r\n`)

  const [, start] = await setup.waitFor(/https:\/\/t\.me\/\w+\?start=(\w+)/)
  await dm.ask(`/start ${start}`, "Paired")
  const [, startGroup] = await setup.waitFor(/\?startgroup=(\w+)&admin=manage_topics/)
  const basic = telegram.group("My Workshop", person, { status: "left" })
  basic.setBot({ status: "member" })
  basic.say(`/start@${telegram.bot.username} ${startGroup}`)

  await setup.waitFor(/not an admin.*Administrators/)
  const group = basic.upgrade()
  group.setBot({ status: "administrator" })
  await setup.waitFor(/turn on Topics/)
  group.enableTopics()
  await setup.waitFor(/turn on Manage Topics/)
  group.setBot({ status: "administrator", can_manage_topics: true })

  const { code, stdout, stderr } = await setup.finished
  expect([code, stdout]).toEqual([0, expect.stringMatching(/can create topics[^]*Next:/)])
  expect(stdout + stderr + box.log).not.toContain(telegram.token)
  expect(statSync(box.configFile).mode & 0o777).toBe(0o600)
  expect(saved()).toMatchObject({
    allowlist: { users: [person.id], groups: [group.chatId] },
    channels: {
      telegram: { default_group: "my-workshop", groups: { "my-workshop": { chat_id: group.chatId } } },
    },
  })
  await group.createTopic("orchard").ask("hello", "Held")
  expect(telegram.calls.filter(({ status }) => status === 409)).toEqual([])

  const again = await box.run(["setup"])
  expect([again.code, again.stdout]).toEqual([0, expect.not.stringMatching(CODE)])
})

it("runs each phase alone, as INSTALL.md has an agent do it", async () => {
  const { telegram, box, person, dm, saved } = await emptyHome()
  const fails = async (args, words, options) => {
    const { code, stdout, stderr } = await box.run(args, options)
    expect([code === 0, stderr]).toEqual([false, expect.stringContaining(words)])
    expect(stdout + stderr).not.toContain("SECRET")
  }
  const works = async (args, options) => {
    const { code, stdout, stderr } = await box.run(args, options)
    expect(code, stderr).toBe(0)
    return stdout
  }
  await fails(["pair", "dm"], "no bot token")
  await fails(["setup", "token"], "No token was given")
  await fails(["setup", "token", "--token", "SECRET"], "not a bot token")
  await fails(["setup", "token"], "@BotFather", { stdin: "700100:SECRET" })
  await fails(["setup", "--hosts", "clod"], 'does not know "clod"')
  expect(existsSync(box.configFile)).toBe(false)

  await works(["setup", "token"], { env: { C3_BOT_TOKEN: telegram.token } })
  await fails(["setup", "finish"], "c3 setup pair dm")
  dm.say(CODE.exec(await works(["setup", "pair", "DM", "--no-wait"]))[1])
  expect(await works(["setup", "pair", "dm", "--wait"])).toContain(`operator (user ${person.id})`)

  const group = telegram.group("Plain", person, { status: "member" })
  const [, code] = CODE.exec(await works(["pair", "group", "--no-wait", "--group-name", "den"]))
  group.say(`/pair@${telegram.bot.username} ${code}`)
  expect(await works(["pair", "group", "--wait"])).toContain("! The bot is not an admin")
  await fails(["setup", "finish"], "not an admin")
  group.setBot({ status: "administrator" })
  const hostCalls = fakeHost(box)
  expect(await works(["setup", "finish"])).toMatch(/left as it is.*c3 install claude[^]*write in the group/)
  expect(existsSync(hostCalls)).toBe(false)
  expect(await works(["setup", "finish", "--hosts", "Claude"])).toContain("There, type: /c3:attach")
  expect(readFileSync(hostCalls, "utf8")).toContain("plugin install c3@c3")
  const state = join(box.c3Home, "state")
  for (const name of readdirSync(state, { withFileTypes: true }).filter((it) => it.isFile()))
    expect(readFileSync(join(state, name.name), "latin1"), name.name).not.toContain(telegram.token)
  expect(saved().channels.telegram.groups).toEqual({ den: { chat_id: group.chatId, title: "Plain" } })
})

it.skipIf(!existsSync("/usr/bin/tmux"))(
  "asks at a terminal, hides the token and shows a QR code",
  async () => {
    const { telegram, box, person, dm } = await emptyHome()
    fakeHost(box)
    fakeServiceManager(box)
    const terminal = await openTerminal({
      command: [process.execPath, LAUNCHER, "up"],
      cwd: box.home,
      env: box.env,
    })
    box.onClose(() => terminal.close())
    await terminal.waitFor("In the browser now")
    await terminal.press("Down", "Enter")
    await terminal.waitFor("Paste the bot token")
    await terminal.press("oops", "Enter")
    await terminal.waitFor(/not a bot token[^]*Paste the bot token/)
    await terminal.press(telegram.token, "Enter")

    const screen = await terminal.waitFor(/the code[^]*█▀▀▀▀▀█|the code[^]*█ ▄▄▄▄▄ █/)
    expect(screen).not.toContain(telegram.token)
    dm.say(CODE.exec(screen)[1])
    await terminal.waitFor("Where should they be?")
    await terminal.press("Down", "Enter")
    const groupCode = /the code (\S+) there/
    telegram.group("Plain", person).say(groupCode.exec(await terminal.waitFor(groupCode))[1])
    await terminal.waitFor("Wait while you turn on Topics?")
    await terminal.press("n")
    await terminal.waitFor("Connect Claude Code to c3?")
    await terminal.press("Enter")
    await terminal.waitFor("Start c3 at login")
    await terminal.press("n")
    await terminal.waitFor("Set up voice notes?")
    await terminal.press("Enter")
    await terminal.waitFor("There, type: /c3:attach")
  },
)

it.skipIf(!existsSync("/usr/bin/tmux"))(
  "offers the private chat's topics first, then the service and voice, and greets the chat once",
  async () => {
    const { telegram, box, dm, saved } = await emptyHome()
    const managerCalls = fakeServiceManager(box)
    const terminal = await openTerminal({
      command: [process.execPath, LAUNCHER, "setup", "--token", telegram.token, "--hosts", "none"],
      cwd: box.home,
      env: box.env,
    })
    box.onClose(() => terminal.close())
    dm.say(CODE.exec(await terminal.waitFor(CODE))[1])
    await terminal.waitFor(/Where should they be\?[^]*private chat[^]*In a group/)
    await terminal.press("Enter")
    await terminal.waitFor("Threaded Mode")
    telegram.settings.privateTopics = true
    await terminal.waitFor("Start c3 at login")
    await terminal.press("Enter")
    await terminal.waitFor(/could not enable it[^]*then run `c3 service install`[^]*Set up voice notes\?/)
    expect(readFileSync(managerCalls, "utf8")).toContain("--user")
    await terminal.press("Enter")
    expect((await dm.waitFor("c3 is ready")).buttons).toEqual(["🔗 Attach a terminal", "➕ Start an agent"])
    expect(saved().allowlist.groups ?? []).toEqual([])

    const again = await box.run(["setup"])
    expect([again.code, again.stdout]).toEqual([
      0,
      expect.stringMatching(/has topics[^]*write in that topic/),
    ])
    await dm.ask("/status", /./)
    expect(dm.botTexts.filter((text) => text.includes("c3 is ready"))).toHaveLength(1)
  },
)
