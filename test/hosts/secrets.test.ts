import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { bash, call, claudeWorld } from "./ClaudeCode.ts"
import { codexSteps, codexWorld } from "./Codex.ts"

const GITHUB = `ghp_${"wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"}`
const sentBy = ({ telegram }) => JSON.stringify(telegram.calls.map(({ params }) => params))

/** One turn edits a secret file, runs a command with a key, and names the bot token and a picture. */
const leakAll = async ({ world, topic, plans, project }, name, { write, shell }) => {
  const token = world.config.channels.telegram.bot_token
  writeFileSync(join(project, `${name}.png`), name)
  const steps = [
    write(join(project, `.env.${name}`), "MOTTO=quince-and-medlar"),
    shell(`touch ${name} --date=${GITHUB} || reboot-not`),
    { text: `The ${name} token is ${token}. ![chart](${name}.png)` },
  ]
  const edit = await topic.waitForButton("Allow", { after: topic.say(plans.on(`leak as ${name}`, ...steps)) })
  expect(edit.text).toMatch(/\.env\.\w+[^]*lines? hidden/)
  topic.tap("Allow", { on: edit })
  const command = await topic.waitForButton("Allow", { after: edit })
  expect(command.text).toMatch(/touch \w+ --date=.* \|\| reboot-not/)
  topic.tap("Allow", { on: command })
  await topic.waitFor(`The ${name} token is`)
  await topic.waitFor(({ file }) => file?.bytes.toString() === name)
  await topic.until(() => [edit, command].every(({ text }) => /Allowed/.test(text) && !text.includes("\n")))
  for (const secret of ["quince-and-medlar", GITHUB.slice(8), token.split(":")[1]])
    expect(sentBy(world)).not.toContain(secret)
}

test("Claude Code posts no secret, managed or attached, nor from a dialog left open at the desk", async () => {
  const it = await claudeWorld({ daemon: false })
  onTestFinished(() => it.world.close())
  const steps = { write: (file_path, content) => call("Write", { file_path, content }), shell: bash }
  await it.world.startDaemon()
  await it.topic.ask(`/create pear ${it.project} --runner claude`, /Created pear/)
  await leakAll(it, "managed", steps)
  const terminal = await it.open()
  await terminal.attach()
  await leakAll(it, "attached", steps)

  await terminal.idle()
  await terminal.enter(it.plans.on("at the desk", steps.write(join(it.project, "id.pem"), "a private line")))
  await it.topic.waitFor(/Permission[^]*id\.pem/, { timeoutMs: 40_000 })
  expect(sentBy(it.world)).not.toContain("a private line")
})

test("Codex posts no secret, managed or attached", async () => {
  const it = await codexWorld()
  onTestFinished(() => it.world.close())
  const steps = {
    write: (path, content) => codexSteps.patch(`*** Add File: ${path}\n+${content}`),
    shell: codexSteps.escalated,
  }
  await it.topic.ask(`/create pear ${it.project} --runner codex`, /Created pear/)
  await leakAll(it, "managed", steps)
  await it.startServer()
  const desk = await it.open()
  await desk.attach("orchard")
  await desk.idle()
  await leakAll(it, "attached", steps)
})
