// What a person does with a task or a loop, from the phone alone, until it is merged or discarded.
import type { Shown } from "@c3/fake-telegram/Chat"
import { eventually } from "@c3/testkit/Waiting"
import type { Message } from "grammy/types"
import { PATIENCE } from "../Fleet.ts"
import type { Checkout } from "./Checkout.ts"
import type { Desk } from "./Desk.ts"
import { all } from "./Journal.ts"
import { command, isCutShort, look } from "./Phone.ts"
import type { TaskStory } from "./Schedule.ts"

export const TASK_TOPIC = "plum"

/** A step has two faults at most, so a button that fails this often is broken. */
const MAX_TAPS = 6
const ENDED = /#\d+ \(plum\) (done|failed|cancelled|stopped)/
const CLOSED = /, (merged|discarded) ·/

/** A task's report, as the phone had it at one time. */
interface Report {
  readonly task: number
  readonly text: string
  readonly wire: Message
  readonly files: ReadonlyArray<string>
}

export const makeTaskStories = (desk: Desk, checkout: Checkout): Record<TaskStory, () => Promise<void>> => {
  const topic = desk.world.topic(TASK_TOPIC)
  const stuck = (what: string): Error => new Error(`${what}\n${String(topic).slice(-2500)}`)

  /** After a command that was cut short, it looks whether the task exists before it asks again. */
  const start = async (what: "task" | "loop"): Promise<number> => {
    const name = desk.nextName("goal")
    const line =
      what === "task" ? `/dispatch plum ${name}` : `/loop plum ${name} until file_exists:done-${name} max 8`
    const answer = await command(desk, topic, line)
    desk.record({ kind: "ordered", name, what, isCut: isCutShort(answer) })
    const listed = isCutShort(answer) ? (await look(desk, topic, "/history")).text : `${answer.text} ${name}`
    const [, task] = new RegExp(`#(\\d+)${isCutShort(answer) ? "." : "[^]"}*${name}`).exec(listed) ?? []
    if (!task && !isCutShort(answer)) throw stuck(`${line} was refused.`)
    return task ? Number(task) : start(what)
  }

  const reportOnceEnded = async (task: number): Promise<Report> => {
    const after = topic.messages.at(-1) as Shown
    const { text, wire } = await look(desk, topic, `/task ${task}`)
    const files = all(desk.entries, "wrote").flatMap((it) => (it.task === task ? it.name : []))
    if (ENDED.test(text)) return { task, text, wire, files }
    const isResult = (it: Shown): boolean => ENDED.test(it.text) && it.text.includes(`#${task} `)
    await topic.waitFor(isResult, { after, what: `the result of #${task}`, ...PATIENCE })
    return reportOnceEnded(task)
  }

  const tap = async ({ task, wire, files }: Report, choice: string): Promise<void> => {
    const after = topic.messages.at(-1) as Shown
    desk.record({ kind: "chose", task, choice, shows: files })
    topic.tap(choice, { on: wire })
    if (choice !== "Continue") desk.reach("chose")
    const what = `the answer to ${choice} on #${task}`
    await topic.waitFor(/Merged|Discarded|merged already|Continuing|⚠️/, { after, what, ...PATIENCE })
  }

  const has = ({ wire }: Report, label: string): boolean =>
    JSON.stringify(wire.reply_markup ?? "").includes(label)

  const finish = async (task: number): Promise<Report> => {
    for (let taps = 0; taps < MAX_TAPS; taps++) {
      const report = await reportOnceEnded(task)
      if (!has(report, "Continue")) return report
      await tap(report, "Continue")
    }
    throw stuck(`Continue does not finish #${task}.`)
  }

  const close = async (task: number, choice: "Merge" | "Discard"): Promise<void> => {
    for (let taps = 0; ; taps++) {
      const report = await reportOnceEnded(task)
      if (CLOSED.test(report.text) || !has(report, "Discard")) break
      if (taps === MAX_TAPS || !has(report, choice)) throw stuck(`${choice} does not work on #${task}.`)
      await tap(report, choice)
    }
    await desk.calm()
    // This command waits for any step that c3 is still finishing, but for a merge.
    await eventually(
      async () => !(await look(desk, topic, `/diff ${task}`)).text.includes("being merged"),
      PATIENCE,
    )
    await look(desk, topic, `/task ${task}`)
    const about = topic.botTexts.filter((text) => text.includes(`#${task} `)).join("\n")
    await checkout.findWork(task, [...new Set(about.match(/(?<=c3 trash restore )\w+/g))])
    for (const what of checkout.disturbances(task)) desk.record({ kind: "disturbed", task, what })
  }

  const run = async (what: "task" | "loop"): Promise<Report> => finish(await start(what))

  return {
    merge: async () => close((await run("task")).task, "Merge"),
    discard: async () => close((await run("task")).task, "Discard"),
    loop: async () => close((await run("loop")).task, "Merge"),
    "moved merge": async () => {
      const { task } = await run("task")
      const list = await look(desk, topic, `/diff ${task}`)
      if (list.buttons.some((it) => it.includes("Patch"))) {
        topic.tap("Patch", { on: list })
        await topic.waitFor(({ file, text }) => file ?? text.includes("⚠️"), { after: list, ...PATIENCE })
      }
      checkout.commit(desk.nextName("by-hand"))
      await close(task, "Merge")
    },
    "old button": async () => {
      const old = await run("task")
      desk.record({ kind: "chose", task: old.task, choice: "Continue", shows: [] })
      await command(desk, topic, `/continue ${old.task} add more`)
      const { files } = await finish(old.task)
      if (files.length > old.files.length) await tap(old, "Merge")
      await close(old.task, "Discard")
    },
    // The task is newer than the backup, and the restore comes after a crash. If it is killed, c3 is just started.
    restore: async () => {
      await desk.c3("backup")
      const { task } = await run("task")
      await desk.stopBroker()
      desk.record({ kind: "struck", victim: "broker", moment: "before a restore" })
      desk.reach("restoring")
      const { code, stderr } = await desk.spawn("restore", "--yes").finished
      if (code) throw new Error(`c3 restore failed: ${stderr}`)
      await desk.calm()
      await desk.startBroker()
      const { text } = await look(desk, topic, `/task ${task}`)
      if (!ENDED.test(text)) throw stuck(`#${task} is gone after a restore.`)
      await close(task, "Merge")
    },
  }
}
