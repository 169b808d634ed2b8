// SIGKILL leaves the system's write cache intact, so only the system calls can show what a power cut would keep.
import { LAUNCHER } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

/** Each call with the lines where it began and returned. Other threads' calls may come between the two. */
const callsIn = (trace) => {
  const [calls, unfinished] = [[], new Map()]
  for (const [at, line] of trace.split("\n").entries()) {
    const [, thread, name, file] = /^(\d+) +(?:(\w+)\(\d+<(.*?)>|<\.\.\. \w+ resumed>)/.exec(line) ?? []
    if (!thread) continue
    if (name) calls.push({ name, file, text: line, began: at, returned: Infinity })
    const call = name ? calls.at(-1) : unfinished.get(thread)
    if (line.endsWith("<unfinished ...>")) unfinished.set(thread, call)
    else Object.assign(call, { returned: at, failed: / = -1 \w+ \([^)]*\)$/.test(line) })
  }
  return calls
}

/** What happened to a message before Telegram heard that its update had arrived. */
const stepsOf = (calls, text, updateId) => {
  const confirmation = calls.find(
    (it) => it.file.startsWith("socket:") && Number(/\\"offset\\":(\d+)/.exec(it.text)?.[1]) > updateId,
  )
  const log = calls.filter((it) => it.file.endsWith("/c3.db-wal") && it.returned < confirmation.began)
  const written = log.find((it) => it.text.includes(text))
  const isSyncAfter = (write) => (it) => it.name.endsWith("sync") && !it.failed && it.began > write.returned
  return [written && "written", written && log.some(isSyncAfter(written)) && "synced", "confirmed"].filter(
    Boolean,
  )
}

test.runIf(process.platform === "linux")(
  "an update is synced to disk before Telegram is told of it",
  async () => {
    const world = await World.start({ topics: ["held", "served"], daemon: false })
    onTestFinished(() => world.close())
    const trace = join(world.root, "trace")
    const daemon = world.spawn("strace", [
      ..."--follow-forks --seccomp-bpf --decode-fds=path --string-limit=8192".split(" "),
      "--trace=write,writev,pwrite64,pwritev,sendto,sendmsg,fsync,fdatasync",
      `--output=${trace}`,
      process.execPath,
      LAUNCHER,
      "daemon",
    ])
    await daemon.waitFor(/^c3 is running/m, { timeoutMs: 60_000 })
    const host = await world.host()
    await host.text("attach", { name: "served" })

    const sent = []
    const say = (conversation, text) => {
      conversation.say(text)
      sent.push({ text, updateId: world.telegram.updates.nextId - 1 })
    }
    for (const [conversation, text] of [
      [world.topic("held"), "for a topic with no session"],
      [world.topic("served"), "for a session"],
      [world.dm, "/queue no-such-topic"],
    ]) {
      say(conversation, text)
      await world.telegram.confirmed()
    }
    // More than one poll can hold.
    for (let index = 0; index < 130; index++) say(world.topic("held"), `number ${index} of a backlog`)
    await world.telegram.confirmed()
    await host.close()
    await world.killDaemon()
    await daemon.finished

    const calls = callsIn(readFileSync(trace, "utf8"))
    for (const { text, updateId } of sent)
      expect(stepsOf(calls, text.replace("/queue ", ""), updateId), text).toEqual([
        "written",
        "synced",
        "confirmed",
      ])
  },
)
