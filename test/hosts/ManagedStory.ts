import { posted } from "@c3/testkit/Posted"
import { isRunning, WAIT_SCRIPT, waitingIn } from "@c3/testkit/Processes"
import { LAUNCHER } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, expect, test } from "vitest"

export interface ManagedHost {
  readonly runner: string
  /** Gives `{ world, plans, model, project }`: a world whose daemon runs and finds the host, on a scripted model. */
  setUp(): Promise<object>
  /** The model's step that runs a shell command, in such a way that the host asks first. */
  shell(command: string): object
  /** The model's step that creates a file with the host's edit tool. */
  readonly write?: (path: string, content: string) => object
  /** For a host that also attaches from a terminal. */
  readonly desk?: {
    /** Opens a terminal on a new conversation, attached to the topic `orchard`. */
    attached(it): Promise<object>
    /** Ends the host in this terminal as a person would. */
    quit(terminal): Promise<unknown>
  }
}

/**
 * What every runner must do. Call it inside `describe`: one broker and one conversation live through all of its
 * tests, in order. The result is filled in before they run, for a host's own tests to go on with.
 */
export const managedStory = (host: ManagedHost) => {
  const story = {}
  let world, topic, plans, project
  const exists = (name) => existsSync(join(project, name))
  const cardFor = (text) => topic.waitForButton("Allow", { after: topic.say(text) })
  const transcript = () => story.model.requests.findLast(({ tools }) => tools.length > 0).transcript
  const timesTold = (text) => transcript().split(`${text}\n</c3-message>`).length - 1
  /** Starts a turn whose shell command runs until the file `NAME.go` exists, and gives that command's pid. */
  const startWaiting = async (name, ...then) => {
    await cardFor(plans.on(`wait for ${name}`, host.shell(`./wait ${name}`), ...then))
    topic.tap("Allow")
    return waitingIn(project, name)
  }
  const release = (name) => writeFileSync(join(project, `${name}.go`), "")
  const gone = (pid) => eventually(() => !isRunning(pid), { what: `process ${pid} to end` })
  const leave = async (terminal) => {
    await host.desk.quit(terminal)
    await eventually(async () => (await world.json("sessions")).length === 0, {
      what: "the terminal to leave",
    })
  }

  beforeAll(async () => {
    const it = await host.setUp()
    ;({ world, plans, project } = it)
    topic = world.topic()
    Object.assign(story, it, { topic, cardFor, transcript, timesTold, startWaiting, gone, leave })
    writeFileSync(join(project, "wait"), WAIT_SCRIPT, { mode: 0o700 })
    await topic.ask(`/create pear ${project} "Tends the pear trees" --runner ${host.runner}`, /Created pear/)
    return async () => {
      // An orderly stop waits for the agent's processes, which would otherwise write into a folder being removed.
      await world.killDaemon("SIGTERM")
      await world.close()
    }
  })
  afterEach(({ task }) => {
    if (task.result?.state === "fail") console.error(String(topic), world.log)
    expect(world.log).not.toMatch(/crashed|not handled|does not understand/)
  })

  test("the first message starts the agent, which streams and then answers with a footer", async () => {
    const steps = [
      { text: "Looking at the trees.", ...host.shell("touch allowed") },
      { text: "All **ripe**." },
    ]
    const message = topic.say(plans.on("check the trees", ...steps))
    const card = await topic.waitForButton("Allow", { after: message })
    await topic.waitFor("Looking at the trees.")
    expect(card.text).toContain("touch allowed")
    expect(exists("allowed")).toBe(false)
    topic.tap("Allow")
    expect((await topic.waitFor(posted("All ripe."))).text).toMatch(/⏱ \d+[sm]/)
    await topic.until(() => message.reaction === "👍" && card.text.includes("Allowed by"))
    expect(exists("allowed")).toBe(true)
    expect(transcript()).toContain("Tends the pear trees")
    expect(topic.botTexts.join()).not.toContain("Held")
  })

  test("Deny stops the command, and the audit says who decided", async () => {
    const message = topic.say(plans.on("try this", host.shell("touch denied"), { text: "Left alone." }))
    await topic.waitForButton("Allow", { after: message })
    topic.tap("Deny")
    // Some hosts end the turn at a denial, with no more words.
    await topic.until(() => message.reaction === "👍")
    expect(exists("denied")).toBe(false)
    const { text } = await topic.ask("/audit", /touch denied/)
    expect(text).toMatch(/touch allowed.* allowed by operator[^]*touch denied.* denied by operator/)
  })

  test("/stop interrupts the turn, and a message that queued behind it comes next", async () => {
    await topic.command("/queue on")
    await startWaiting("stop")
    const next = topic.say(plans.on("and then this", { text: "Next one done." }))
    await topic.waitForButton("Clear queue", { after: next })
    await topic.ask("/stop", /Stopped/)
    await topic.waitFor("Next one done.")
    release("stop")
    await topic.command("/queue off")
  })

  test.runIf(host.write)("an edit is shown as a diff, and can be undone", async () => {
    await cardFor(
      plans.on("write it down", host.write(join(project, "notes.txt"), "conference\n"), { text: "Noted." }),
    )
    topic.tap("Allow")
    const answer = await topic.waitFor(posted("Noted."))
    await topic.waitFor(/✏️ notes\.txt\s+\+conference/)
    expect(exists("notes.txt")).toBe(true)
    writeFileSync(join(project, "notes.txt"), "conference, and my own line\n")
    expect(answer.buttons).toContain("↩️ Undo file edits")
    topic.tap("Undo")
    await topic.waitFor(/Nothing was put back[^]*Left alone.*\s+notes\.txt/)
    expect(exists("notes.txt")).toBe(true)
    topic.tap("Overwrite")
    await topic.waitFor(/Put 1 file back[^]*notes\.txt[^]*not undone/)
    expect([exists("notes.txt"), exists("allowed")]).toEqual([false, true])
    topic.tap("Redo")
    await topic.waitFor(/as before that Undo/)
    expect(readFileSync(join(project, "notes.txt"), "utf8")).toContain("my own line")
  })

  test.runIf(host.write)("what is written to a secret file reaches no card, diff or audit", async () => {
    await cardFor(
      plans.on("keep the motto", host.write(join(project, "prod.tfvars"), "MOTTO=medlar\n"), {
        text: "Kept.",
      }),
    )
    topic.tap("Allow")
    await topic.waitFor(/Kept\.[^]*⏱/)
    await topic.ask("/audit", "prod.tfvars")
    expect([
      exists("prod.tfvars"),
      JSON.stringify(world.telegram.calls.map(({ params }) => params)).includes("medlar"),
    ]).toEqual([true, false])
  })

  test("a restart waits for the running turn, and the next broker takes what came meanwhile", async () => {
    await startWaiting("restart", { text: "Finished first." })
    const restarting = world.run(["restart"])
    await eventually(() => world.log.includes("draining"))
    topic.say(plans.on("and after the restart?", { text: "Carried on." }))
    release("restart")
    expect(await restarting).toMatchObject({ code: 0 })
    await topic.waitFor("Carried on.", { after: await topic.waitFor("Finished first.") })
    expect(topic.botTexts.join()).not.toContain("cancelled")
  })

  test("a killed broker leaves no process, announces the cut turn and resumes the conversation", async () => {
    const pid = await startWaiting("crash")
    await world.killDaemon()
    await gone(pid)
    const message = topic.say(plans.on("are you back?", { text: "Back again." }))
    await world.startDaemon()
    await topic.waitFor(/ended before it answered/, { after: message })
    await topic.waitFor("Back again.")
    expect(["check the trees", "wait for crash", "are you back?"].map(timesTold)).toEqual([1, 1, 1])
  })

  test.runIf(host.desk)("one conversation goes from the desk to the phone and back", async () => {
    await topic.ask("/delete pear", /Deleted/)
    const first = await host.desk.attached(story)
    await first.enter(plans.on("the password is quince", { text: "Kept in mind." }))
    await first.waitFor("Kept in mind.")
    await leave(first)

    await topic.waitForButton("Continue here", {
      after: topic.say(plans.on("from the train", { text: "On the phone." })),
    })
    topic.tap("Continue here")
    await topic.waitFor(posted("On the phone."))
    expect(transcript()).toContain("the password is quince")
    expect(await world.json("sessions")).toMatchObject([{ managed: true }])

    await startWaiting("handover", { text: "Finished first." })
    const command = [process.execPath, LAUNCHER, "resume", "orchard"] as const
    const second = await openTerminal({ command, cwd: world.home, env: world.env })
    world.onClose(() => second.close())
    await second.waitFor("Waiting for the running turn")
    topic.say(plans.on("sent in between", { text: "At the desk now." }))
    release("handover")
    await topic.waitFor("Finished first.")
    await topic.waitFor("At the desk now.")
    await second.waitFor("At the desk now.")
    expect(transcript()).toContain("the password is quince")
    expect(["from the train", "wait for handover", "sent in between"].map(timesTold)).toEqual([1, 1, 1])
    await leave(second)
  })

  return story
}
