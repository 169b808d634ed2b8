// Eight busy agents in one group: how much of what c3 sends is its own, and how late answers and cards come.
import { Attach } from "@c3/core/turns/Attach"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { Effect } from "effect"
import { topicNames } from "./Bridges.ts"
import { startVirtualBroker } from "./VirtualBroker.ts"

/** Ranges are in seconds. `work` is a turn's length without its cards, and `pause` the person's time to write again. */
export const PACES = {
  "long turns": { work: [120, 600], pause: [20, 90] },
  "mixed turns": { work: [8, 400], pause: [10, 60] },
  "short turns": { work: [8, 90], pause: [10, 40] },
} as const

const TOOL = [2, 10] as const
const TAP = [4, 30] as const
const SHARES = { talk: 0.4, card: 0.04, todos: 0.6, longAnswer: 0.1 }
const SENTENCE = "The **retry** test failed because `wait` returned early, so I now await the lock. "

/** Lehmer's generator, which is enough to draw a workload. */
const randomFrom = (seed: number) => {
  let state = (seed * 7_654_321) % 2_147_483_647
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647
}

export const busyGroup = async ({ pace, seed = 1, minutes = 30, limits = true as true | "shared" }) => {
  const names = topicNames(8)
  const { world, clock, run, runUntil } = await startVirtualBroker(names, limits)
  const end = clock.now() + minutes * 60_000
  /** When the host reported each answer and card, by the words that end it. */
  const reported = new Map<string, number>()
  const sleep = (ms: number) => new Promise<void>((resolve) => clock.after(ms, resolve))

  const agent = async (name: string, index: number) => {
    const random = randomFrom(seed * 100 + index)
    /** Short times are the more likely, as with real turns. */
    const draw = ([least, most]) => least * (most / least) ** random() * 1000
    const topic = world.topic(name)
    let resume = () => {}
    const heard = () => new Promise<void>((resolve) => (resume = resolve))
    const about = { id: name, host: "bench", label: "Agent", pid: process.pid, cwd: world.folder(name) }
    const connection = await run(
      (await run(SessionHub)).connect(
        { ...about, interactive: true, reportsAnswers: true },
        {
          deliver: ({ token }) =>
            Effect.map(connection.report({ _tag: "Received", token, transport: "bench" }), () => resume()),
          answer: () => Effect.sync(() => (resume(), true)),
          controls: {},
        },
      ),
    )
    const report = (_tag, fields) => run(connection.report({ _tag, ...fields }))
    await report("ReachChanged", { reach: { mode: "push", transport: "bench" } })
    await run((await run(Attach)).attach(connection.session, { expr: name }, "attach"))

    const ask = async (key: string) => {
      reported.set(`card ${key}.`, clock.now())
      await report("PromptOpened", {
        key,
        request: { kind: "permission", tool: "Bash", input: `make card ${key}.` },
      })
      const find = () =>
        topic.botMessages.findLast(({ text, buttons }) => text.includes(`card ${key}.`) && buttons.length > 0)
      while (!find()) await sleep(1000)
      await sleep(draw(TAP))
      topic.tap(/Allow( once)?$/, { on: find() })
      await heard()
    }

    for (let turn = 0; await sleep(draw(pace.pause)), clock.now() < end; turn++) {
      const turnId = `${name}-${turn}`
      topic.say("Fix the next failing test")
      await heard()
      const length = draw(pace.work)
      const hasTodos = random() < SHARES.todos && length > 45_000
      const tick = (done: number) => {
        const stateOf = (at: number) => (at < done ? "done" : at === done ? "doing" : "open")
        const todos = [0, 1, 2, 3, 4].map((at) => ({ text: `Step ${at} of ${turnId}`, state: stateOf(at) }))
        return hasTodos && report("FactsChanged", { facts: { todos } })
      }
      for (let [worked, step] = [0, 0]; worked < length; step++) {
        await tick(Math.floor((5 * worked) / length))
        if (random() < SHARES.talk) {
          const text = `Said ${turnId}-${step}. ${SENTENCE}`
          await report("TextStreamed", { delta: text, fresh: true })
          await report("Said", { text })
        }
        if (random() < SHARES.card) await ask(`${turnId}-${step}`)
        await report("ToolStarted", { tool: "Bash", detail: `npm test -- part${step}` })
        const time = draw(TOOL)
        worked += time
        await sleep(time)
      }
      await tick(5)
      const text = `${SENTENCE.repeat(random() < SHARES.longAnswer ? 60 : 8)}End of answer ${turnId}.`
      reported.set(`answer ${turnId}.`, clock.now())
      await report("TurnFinished", { turnId, outcome: "answered", text })
      while (!topic.botTexts.some((it) => it.includes(`answer ${turnId}.`))) await sleep(1000)
    }
  }

  try {
    const start = clock.now()
    let isOver = false
    const working = Promise.all(names.map(agent)).finally(() => (isOver = true))
    await Promise.all([working, runUntil(() => isOver)])
    return summarise(world.telegram.calls, reported, start, end)
  } finally {
    await world.close()
  }
}

const isChatter = (text: string) =>
  /^(⏳|📝)/.test(text) || !/Said |retry test|answer \S+\.|card \S+\./.test(text)

/** Rates count only the time in which all eight were busy. */
const summarise = (calls, reported: Map<string, number>, start: number, end: number) => {
  const accepted = (method: RegExp) => calls.filter((it) => method.test(it.method) && it.status === 200)
  const perMinute = (some) => some.filter(({ at }) => at < end).length / ((end - start) / 60_000)
  const sends = accepted(/^send(?!ChatAction)/)
  const own = sends.filter(({ params }) => isChatter(params.text ?? ""))
  const delays = (kind: string) =>
    [...reported]
      .filter(([words]) => words.startsWith(kind))
      .map(([words, at]) => sends.find(({ params }) => params.text?.includes(words)).at - at)
  const withinMinute = ({ at: from }) => sends.filter(({ at }) => at >= from && at < from + 60_000).length
  return {
    busiestMinute: Math.max(...sends.map(withinMinute)),
    sends: perMinute(sends),
    edits: perMinute(accepted(/^editMessage/)),
    chatter: perMinute(own) / perMinute(sends),
    chatterTexts: own.map(({ params }) => params.text),
    answerDelays: delays("answer"),
    cardDelays: delays("card"),
    refused: calls.filter(({ status }) => status === 429).length,
  }
}

export const chatter = async () => {
  for (const limits of [true, "shared"] as const)
    for (const [name, pace] of Object.entries(PACES)) {
      const runs = []
      for (const seed of [1, 2, 3]) runs.push(await busyGroup({ pace, seed, limits }))
      const mean = (key: string) => runs.reduce((sum, run) => sum + run[key], 0) / runs.length
      const late = (key: string) => {
        const all = runs.flatMap((run) => run[key])
        return `at most ${(Math.max(...all) / 1000).toFixed(1)} s late (${all.filter((it) => it > 5000).length} of ${all.length} over 5 s)`
      }
      console.log(
        `Eight agents, ${name}${limits === "shared" ? ", if edits count as sends" : ""}: ${mean("sends").toFixed(1)} sends and ${mean("edits").toFixed(1)} edits a minute, and ${Math.max(...runs.map((run) => run.busiestMinute))} sends in the busiest; ` +
          `chatter ${(mean("chatter") * 100).toFixed(0)}% of sends; answers ${late("answerDelays")}; cards ${late("cardDelays")}; ${mean("refused") * runs.length} calls refused`,
      )
    }
}
