// Runs the work campaign: agents and tasks that c3 runs itself, with real git, through kills at any step.
import { freeAddress } from "@c3/testkit/rigs/WebChat"
import { World } from "@c3/testkit/World"
import { cpSync, mkdtempSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { preparePrograms } from "../Build.ts"
import type { Options, Outcome } from "../Campaign.ts"
import { CHAT_TOPIC, makeChatStories } from "./ChatStories.ts"
import { Checkout } from "./Checkout.ts"
import { Desk } from "./Desk.ts"
import { all, type Entry } from "./Journal.ts"
import { listenForMoments } from "./Moments.ts"
import { look, watchTelegram } from "./Phone.ts"
import { checkWork } from "./Rules.ts"
import { SECRETS } from "./Samples.ts"
import type { Step } from "./Schedule.ts"
import { makeTaskStories, TASK_TOPIC } from "./TaskStories.ts"

const setUp = async (desk: Desk, { plant }: Options) => {
  const { world } = desk
  const programs = await preparePrograms(world.folder("build"), plant, "work/Agent.ts")
  const { port, preload } = await listenForMoments(world, (moment, pid, entry) => {
    if (entry) desk.record(entry)
    const limit = desk.reach(moment, pid)
    return limit === "killed" ? undefined : limit
  })
  const imitation = {
    command: [process.execPath, programs.host, String(port)],
    env: { IMITATION_API_KEY: SECRETS["the runner's key"] },
  }
  const { channels } = world.config
  world.writeConfig({
    ...world.config,
    channels: {
      telegram: { ...channels.telegram, rate_limits: false },
      web: { listen: await freeAddress() },
    },
    agents: { runners: { imitation } },
  })
  desk.launcher = ["--require", preload, programs.c3]
  watchTelegram(desk)
  const checkout = new Checkout(desk, world.folder(TASK_TOPIC))
  await desk.startBroker()
  for (const name of [CHAT_TOPIC, TASK_TOPIC])
    await desk.c3("create", name, world.folder(name), "--runner", "imitation", "--topic", name)
  return { ...makeTaskStories(desk, checkout), ...(await makeChatStories(desk)) }
}

/** Searches all that Telegram was sent, whether or not it arrived, all that the web chat showed, and the log. */
const findLeaks = (desk: Desk): void => {
  const { telegram, log } = desk.world
  const places = [
    ...telegram.calls.map(({ method, params, uploads }) => ({
      where: `a call to ${method}`,
      text: JSON.stringify(params) + [...uploads.values()].map(({ bytes }) => bytes).join(),
    })),
    ...all(desk.entries, "shown").flatMap(({ place, text }) =>
      place === "web" ? { where: "the web chat", text } : [],
    ),
    { where: "the log", text: log },
  ]
  for (const [secret, value] of Object.entries({ ...SECRETS, "the bot's token": telegram.token })) {
    const found = places.filter(({ text }) => text.includes(value.slice(-20)))
    // The web chat stays on the person's own machines, so it hides only c3's own secrets.
    for (const where of new Set(found.map((it) => it.where)))
      if (where !== "the web chat" || secret !== "a GitHub token")
        desk.record({ kind: "leaked", secret, where })
  }
}

/** It takes steps until they run out, `kills` faults have landed, or a rule is broken. */
export const runWorkCampaign = async (
  steps: Iterable<Step>,
  options: Options & { readonly kills?: number } = {},
): Promise<Outcome<Entry>> => {
  const world = await World.start({ daemon: false, topics: [CHAT_TOPIC, TASK_TOPIC] })
  options.onClose?.(() => world.close())
  const desk = new Desk(world)
  const { entries } = desk
  const taken: Array<Step> = []
  const run = async (): Promise<void> => {
    const stories = await setUp(desk, options)
    for (const step of steps) {
      const first = entries.length
      taken.push(step)
      desk.arm(step.faults)
      await Promise.all([stories[step.story](), step.beside && stories[step.beside]()])
      await desk.calm()
      const isBroken = entries.slice(first).some(({ kind }) => kind === "disturbed")
      if (isBroken || all(entries, "struck").length >= (options.kills ?? Infinity)) break
    }
    // Its answer comes after all that still waits to be sent.
    for (const name of [CHAT_TOPIC, TASK_TOPIC]) await look(desk, world.topic(name), "/jobs")
  }
  try {
    const stuck = await run().then(
      () => [],
      (error: Error) => [
        { rule: "progress", detail: `${error.message}\nThe step: ${JSON.stringify(taken.at(-1))}` },
      ],
    )
    findLeaks(desk)
    const violations = [...stuck, ...checkWork(entries)]
    const evidence = violations.length > 0 ? mkdtempSync(join(tmpdir(), "c3-chaos-work-")) : undefined
    if (evidence) {
      await desk.stopBroker()
      for (const name of ["c3/state", TASK_TOPIC])
        cpSync(world.folder(name), join(evidence, name), { recursive: true })
      for (const [name, rows] of Object.entries({ journal: entries, steps: taken }))
        writeFileSync(join(evidence, `${name}.jsonl`), rows.map((it) => `${JSON.stringify(it)}\n`).join(""))
    }
    return { entries, violations, evidence }
  } finally {
    await desk.calm().catch(() => {})
    await world.close()
  }
}
