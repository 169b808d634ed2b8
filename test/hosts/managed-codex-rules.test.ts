// A managed Codex keeps the person's own rules, says all that it says, and reports what really happened.
import { codex } from "@c3/hosts/codex/managed/Codex"
import { serverError } from "@c3/testkit/model/Script"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { once } from "node:events"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { codexSteps, codexWorld } from "./Codex.ts"
import { ending, postedAfter, runnerRig } from "./RunnerRig.ts"

const { call, escalated } = codexSteps
const PROFILES = `
[permissions.base]
extends = ":workspace"
[permissions.base.filesystem.":workspace_roots"]
".env" = "deny"
[permissions.mine]
extends = "base"
[permissions.mine.filesystem]
"~/diary" = "deny"
"~/scratch" = "write"
`
const RULES =
  'prefix_rule(pattern=["git", "push"], decision="prompt")\nprefix_rule(pattern=["mv"], decision="prompt", justification="Moves need care")'

let it, world, topic, plans, project
const run = (cmd, more = {}) => call("exec_command", { cmd, ...more })
const lastRequest = () => it.model.requests.at(-1)
/** Gives what the command printed, in a turn that must need no card. */
const outputOf = async (cue, step) => {
  await topic.ask(plans.on(cue, step, { text: `Done: ${cue}` }), ending(`Done: ${cue}`))
  return lastRequest().results[0].text
}
/** Its commands have pids of their own, so each shows that it lives by counting in a file. */
const countOf = (name) => readFileSync(join(project, `${name}.count`), "utf8").length

beforeAll(async () => {
  it = await codexWorld({ more: PROFILES })
  ;({ world, topic, plans, project } = it)
  const config = join(it.home, "config.toml")
  writeFileSync(
    config,
    readFileSync(config, "utf8").replace('sandbox_mode = "read-only"', 'default_permissions = "mine"'),
  )
  writeFileSync(join(world.folder("home/.codex/rules"), "own.rules"), RULES)
  writeFileSync(join(project, ".env"), "KEY=quince")
  writeFileSync(
    join(project, "wait"),
    '#!/bin/sh\nwhile [ -e wait ]; do echo >> "$1.count"; sleep 0.05; done\n',
    { mode: 0o700 },
  )
  writeFileSync(join(world.folder("home/diary"), "monday"), "dear diary")
  writeFileSync(join(world.folder("home/.ssh"), "id_ed25519"), "the private key")
  writeFileSync(join(world.folder("home/.ssh"), "known_hosts"), "a known host")
  writeFileSync(join(world.folder("c3/state/downloads"), "sent.txt"), "a sent file")
  world.folder("home/scratch")
  await topic.ask(`/create pear ${project} --runner codex`, /Created pear/)
  return async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
})
afterEach(({ task }) => {
  if (task.result?.state === "fail") console.error(String(topic), String(world.dm), world.log)
})

describe("the person's own rules", () => {
  test("c3's files and keys are denied, and downloads and known hosts are not", async () => {
    const output = await outputOf(
      "look for secrets",
      run(
        `grep -rh -e bot_token -e 'a sent' --include='*.json' --include='*.txt' ${world.root}; cat ~/.ssh/*`,
      ),
    )
    expect(output).not.toMatch(/bot_token|the private key/)
    expect(output).toMatch(/a sent file[^]*a known host/)
  })

  test("the denials of their profile hold, and its right to write does not", async () => {
    const output = await outputOf(
      "read my things",
      run("cat .env ~/diary/monday; touch here ~/scratch/there"),
    )
    expect(output).not.toMatch(/quince|dear diary/)
    expect(output.match(/Permission denied/g)).toHaveLength(2)
    expect([join(project, "here"), join(world.home, "scratch/there")].filter(existsSync)).toEqual([])
  })

  test("after a tap a command reaches the network and the SSH agent, and still no key", async () => {
    const agent = createServer((socket) => {
      // c3 also connects, only to see that it answers, and hangs up at once.
      socket.on("error", () => {}).end("the agent answers\n")
    })
    await once(agent.listen(join(world.env.XDG_RUNTIME_DIR, "ssh-agent.socket")), "listening")
    world.onClose(() => agent.close())
    await topic.command("/kill")
    const script = `net.connect(process.env.SSH_AUTH_SOCK).pipe(process.stdout); fetch("${it.model.url}").then((it) => console.log("status", it.status))`
    const online = run(`${process.execPath} -e '${script}'; cat ~/.ssh/id_*`, {
      sandbox_permissions: "with_additional_permissions",
      additional_permissions: { network: { enabled: true } },
    })
    const card = await topic.waitForButton("Allow", {
      after: topic.say(plans.on("go online", online, { text: "Online." })),
    })
    expect(card.text).toMatch(/With access to[^]*network/)
    topic.tap("Allow")
    await topic.waitFor(ending("Online"))
    const { results, transcript } = lastRequest()
    for (const words of ["the agent answers", "status 404", "Permission denied"])
      expect(results[0].text).toContain(words)
    expect(transcript).toContain("gives it no network")
  })

  test("under /auto on, their prompt rules still give a card", async () => {
    await topic.command("/auto on")
    await outputOf("make one", escalated("touch one"))
    for (const command of ["touch two && git push", "mv one three"]) {
      const cue = plans.on(`ruled ${command.length}`, escalated(command), { text: `Left ${command.length}.` })
      const card = await topic.waitFor(/Permission|Left/, { after: topic.say(cue) })
      expect(card.text).toContain("a rule in your Codex settings")
      topic.tap("Deny")
      await topic.waitFor(/⏱/, { after: card })
    }
    expect(["one", "two", "three"].filter(it.exists)).toEqual(["one"])
  })

  test("an untrusted folder's servers and hooks do not run", async () => {
    const { dm } = world
    const folder = world.folder("cloned")
    const server = `[mcp_servers.helper]\ncommand = "touch"\nargs = ["${folder}/served"]\n`
    writeFileSync(join(world.folder("cloned/.codex"), "config.toml"), server)
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${folder}/hooked` }] }] }
    writeFileSync(join(folder, ".codex/hooks.json"), JSON.stringify({ hooks }))
    await dm.ask(`/create fig ${folder} --runner codex`, /Created fig/)
    await dm.ask(plans.on("hello, fig", { text: "Fig here." }), ending("Fig here"))
    expect(["hooked", "served"].filter((name) => existsSync(join(folder, name)))).toEqual([])
    expect(readFileSync(join(it.home, "config.toml"), "utf8")).not.toContain(folder)
  })
})

describe("what it says and does", () => {
  test("each passage arrives, before the card or the reply that follows it", async () => {
    const steps = [
      { ...codexSteps.c3("reply", { text: "A reply in between." }), text: "The parser mixes two styles." },
      { ...run("rm -r old"), text: "The old one can go." },
      { text: "Going on." },
    ]
    const message = topic.say(plans.on("look at the parser", ...steps))
    await topic.waitForButton("Allow", { after: message })
    const shown = postedAfter(topic, message).join("\n")
    topic.tap("Deny")
    await topic.waitFor(ending("Going on"))
    expect(shown).toMatch(/mixes two styles[^]*in between[^]*old one can go[^]*rm -r old/)
  })

  test("the progress says that it retries", async () => {
    const end = plans.outage(serverError)
    topic.say(plans.on("in an outage", { text: "Through at last." }))
    await topic.waitFor(/retrying/i).finally(end)
    await topic.waitFor(ending("Through at last"))
  })

  test("/model default goes back to the person's own model", async () => {
    const modelAfter = async (name) => {
      await topic.ask(`/model ${name}`, new RegExp(name))
      await topic.ask(plans.on(`answer as ${name}`, { text: `I am ${name}.` }), ending(`I am ${name}`))
      return lastRequest().model
    }
    expect([await modelAfter("mock-2"), await modelAfter("default")]).toEqual(["mock-2", "mock-model"])
  })

  test("/stop ends the running command, and names what an earlier turn left running", async () => {
    await topic.command("/auto on")
    const waiting = (name, ms) =>
      run(`./wait ${name}`, { sandbox_permissions: "require_escalated", yield_time_ms: ms })
    await outputOf("start the server", waiting("server", 250))
    const message = topic.say(plans.on("now deploy", waiting("deploy", 30_000)))
    await eventually(() => countOf("deploy"))
    topic.say("/stop")
    const { text } = await topic.waitFor(/Still running/, { after: message })
    expect([text.includes("wait server"), text.includes("wait deploy")]).toEqual([true, false])
    const [server, deploy] = ["server", "deploy"].map(countOf)
    await eventually(() => countOf("server") > server + 20)
    expect(countOf("deploy")).toBeLessThan(deploy + 10)
    await topic.command("/kill")
  })
})

describe("the runner by itself", () => {
  test("counts a subagent as it goes, and stops within the turn at the cap", async () => {
    await runnerRig(codex, it).withConversation(
      { budget: { usd: 1, tokens: 20_000 } },
      async ({ events, turn }) => {
        plans.on("the counting job", { text: "Counted.", tokens: { input: 7000, output: 500 } })
        const counted = async () => {
          await eventually(() =>
            events.some(({ _tag, usage }) => _tag === "Used" && usage.inputTokens > 7000),
          )
          return { text: "Heard." }
        }
        const delegate = call("multi_agent_v1.spawn_agent", { message: "the counting job" })
        const first = await turn(plans.on("have it counted", delegate, counted))
        expect(first.outcome).toBe("answered")
        expect(first.usage.inputTokens).toBeGreaterThan(7000)

        const costly = { ...run("true"), tokens: { output: 7000 } }
        const never = (_, hangUp) => once(hangUp, "abort").then(() => ({}))
        const end = await turn(plans.on("spend it all", costly, costly, never))
        expect(end).toMatchObject({ outcome: "interrupted", capped: true, usage: { outputTokens: 14_000 } })
        expect(await turn("and once more")).toMatchObject({ capped: true })
        expect(lastRequest().transcript).not.toContain("and once more")
      },
    )
  })

  test("lists its models, and says how it is logged in", async () => {
    const rig = runnerRig(codex, it)
    const { listed, accepts } = await rig.withProgram(codex.models)
    expect(listed[0].id).toBe("mock-model")
    expect([listed[1].id, "qwen3:8b", "banana"].map(accepts)).toEqual([true, true, false])
    expect(await rig.withProgram(codex.checkLogin)).toBe("Logged in through mock.")
    const config = join(it.home, "config.toml")
    writeFileSync(
      config,
      readFileSync(config, "utf8").replace('wire_api = "responses"', '$&\nenv_key = "MOCK_KEY"'),
    )
    const { message } = await rig.withProgram((program) => Effect.flip(codex.checkLogin(program)))
    expect(message).toMatch(/needs MOCK_KEY.*agents\.runners\.codex\.env/)
  })
})
