import type { Shown } from "@c3/fake-telegram/Chat"
import type { Topic } from "@c3/fake-telegram/Places"
import assert from "node:assert/strict"
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { ModelRequest, ModelStep, Script } from "../model/Script.ts"
import { copiesOf, posted, postedTexts } from "../Posted.ts"
import { eventually } from "../Waiting.ts"
import type { Desk, Harness } from "./Harness.ts"

type Step = ModelStep | Script

const COMMON_TOOLS = ["attach", "detach", "topics", "reply", "react", "edit_message", "fetch_queue", "ask"]
const EXTRA_TOOLS = ["observe", "open_inbox"]

/** What the chapters share, and the moves that differ with a host's capabilities. */
class Story {
  readonly host: Harness
  readonly topic: Topic
  desk: Desk
  /** The latest request that a planned step answered. */
  seen: ModelRequest = { tools: [], said: "", results: [], transcript: "" }
  #prompts = 0

  constructor(host: Harness, desk: Desk) {
    this.host = host
    this.desk = desk
    this.topic = host.world.topic()
  }

  plan(cue: string, ...steps: Array<Step>): string {
    const watched = steps.map((step): Script => (request, hangUp) => {
      this.seen = request
      return typeof step === "function" ? step(request, hangUp) : step
    })
    return this.host.plans.on(cue, ...watched)
  }

  /** The steps by which this host's model gets a text to the chat. */
  answer(text: string | ((request: ModelRequest) => string)): Array<Step> {
    const words = (request: ModelRequest): string => (typeof text === "string" ? text : text(request))
    return this.host.can.finalAnswer
      ? [(request) => ({ text: words(request) })]
      : [(request) => this.host.callTool("reply", { text: words(request) }), { text: "Replied." }]
  }

  /** Starts a turn at the keyboard, and waits until the model has begun it. */
  async type(...steps: Array<Step>): Promise<void> {
    await this.desk.idle()
    const cue = this.plan(`desk prompt ${++this.#prompts} typed`, ...steps)
    await this.desk.type(cue)
    await eventually(() => this.seen.transcript.includes(cue), { what: `the model to get "${cue}"` })
  }

  /** Does what a person must do for queued messages to reach this host's model. */
  async collect(): Promise<void> {
    const { delivery } = this.host.can
    if (delivery === "push") return
    await this.host.world.telegram.confirmed()
    await this.type(
      delivery === "pull" ? this.host.callTool("fetch_queue", { limit: "all" }) : { text: "A private turn." },
    )
  }

  async send(cue: string, ...steps: Array<Step>): Promise<Shown> {
    await this.desk.idle()
    const message = this.topic.say(this.plan(cue, ...steps))
    await this.collect()
    return message
  }

  /** Sends a message whose turn stays open until it is released. */
  async holdTurn(cue: string): Promise<{ readonly message: Shown; readonly release: () => void }> {
    let release: (() => void) | undefined
    const message = await this.send(
      cue,
      () => new Promise((resolve) => (release = () => resolve({ text: "The long turn is over." }))),
    )
    return { message, release: await eventually(() => release, { what: "the held turn to start" }) }
  }

  reaction(message: Shown, emoji: string): Promise<unknown> {
    return this.topic.until(() => message.reaction === emoji, { what: `${emoji} on "${message.text}"` })
  }

  /** The model must have been given each of these chat messages once, in this order. */
  assertTold(...texts: Array<string>): void {
    const framed = new RegExp(`(${texts.join("|")})(?:\\s|\\\\n)*</c3-message>`, "g")
    assert.deepEqual(
      Array.from(this.seen.transcript.matchAll(framed), ([, text]) => text),
      texts,
    )
  }

  /** The chat must show each of these once, in this order. The progress message does not count. */
  assertPosted(...texts: Array<string>): void {
    const chat = postedTexts(this.topic).join("\n")
    const found = texts.flatMap((text) =>
      chat
        .split(text)
        .slice(1)
        .map(() => text),
    )
    assert.deepEqual(
      found.toSorted((one, other) => chat.indexOf(one) - chat.indexOf(other)),
      texts,
    )
  }

  async holders(): Promise<Array<{ readonly connected: boolean }>> {
    type Listed = Array<{ route: string | null; connected: boolean }>
    return (await this.host.world.json<Listed>("sessions")).filter(({ route }) => route === "orchard")
  }
}

// `attach` previews three messages, and a cue in its result would be followed too early.
const BACKLOG = ["held apples", "held pears", "held plums", "held quinces"]

const chapters: Record<string, (story: Story) => Promise<unknown>> = {
  async "it claims nothing unasked, and is offered only the tools it can support"(story) {
    const { host, topic } = story
    story.plan("held quinces", ...story.answer("Got the **backlog**."))
    for (const text of BACKLOG) topic.say(text)
    await topic.waitFor("Held")
    await story.type(host.callTool("topics", {}), { text: "A private turn." })
    await eventually(() => story.seen.results.some(({ text }) => /orchard.*free, 4 queued/.test(text)))
    assert.doesNotMatch(story.seen.transcript, /held apples/)
    const offered = host.offeredTools(story.seen)
    assert.deepEqual(
      [...COMMON_TOOLS, ...EXTRA_TOOLS, "hook"].filter((name) => offered.includes(name)),
      [...COMMON_TOOLS, ...EXTRA_TOOLS.filter((name) => host.can.extraTools?.includes(name))],
    )
  },

  async "held messages arrive in order, once, and are answered"(story) {
    const { host, topic } = story
    await story.type(host.callTool("attach", { name: "orchard" }), { text: "Now attached." })
    const notice = await topic.waitFor("Attached")
    assert.equal(notice.text.includes("does not report its final answer"), !host.can.finalAnswer)
    if (host.can.delivery === "pull") await story.collect()
    await topic.waitFor("Got the backlog.")
    story.assertTold(...BACKLOG)
    for (const message of topic.messages)
      if (BACKLOG.includes(message.text)) await story.reaction(message, "👍")
  },

  async "a message in mid-turn is neither lost nor repeated"(story) {
    const { message, release } = await story.holdTurn("start the long job")
    const aside = story.topic.say(story.plan("and one more thing", ...story.answer("Did both.")))
    await story.host.world.telegram.confirmed()
    // Some hosts give no evidence of a message until the model acts on it.
    if (story.host.can.delivery !== "turn-end") await story.reaction(message, "👀")
    release()
    if (story.host.can.delivery === "pull") await story.collect()
    await story.topic.waitFor("Did both.")
    await story.reaction(message, "👍")
    await story.reaction(aside, "👍")
    story.assertTold("start the long job", "and one more thing")
  },

  async "a reply is posted once, and so is what follows it"(story) {
    const reply = (text: string): ModelStep => story.host.callTool("reply", { text })
    await story.reaction(await story.send("use the tool", reply("By tool."), { text: "By tool." }), "👍")
    await story.topic.waitFor("By tool.")
    if (!story.host.can.finalAnswer) return
    await story.send("reply and warn", reply("The screenshot."), { text: "Do not deploy yet." })
    await story.topic.waitFor(posted("Do not deploy yet."))
    story.assertPosted("The screenshot.", "Do not deploy yet.")
  },

  async "every passage is posted, in order"(story) {
    if (!story.host.can.finalAnswer) return
    const look = (text: string): ModelStep => ({ ...story.host.callTool("topics", {}), text })
    const steps = [look("The cause is the cache.\n\nIt has two cures."), look("Checking the second.")]
    await story.send("explain the fault", ...steps, { text: "Which do you prefer?" })
    await story.topic.waitFor(posted("Which do you prefer?"))
    await story.reaction(await story.send("and briefly", look("It is the cache."), {}, {}, {}), "👍")
    await story.topic.waitFor(posted("It is the cache."))
    story.assertPosted(
      "It has two cures.",
      "Checking the second.",
      "Which do you prefer?",
      "It is the cache.",
    )
  },

  async "ask waits for a tap"(story) {
    const ask = story.host.callTool("ask", { question: "Which tree?", options: ["Medlar", "Damson"] })
    const chosen = story.answer(({ results }) => `Chosen: ${results.map(({ text }) => text).join(" ")}`)
    await story.send("ask me something", { ...ask, text: "Two trees would fit." }, ...chosen)
    await story.topic.waitForButton("Damson")
    if (story.host.can.finalAnswer) story.assertPosted("Two trees would fit.", "Which tree?")
    story.topic.tap("Damson")
    await story.topic.waitFor(/Chosen:.*Damson/s)
  },

  async "approvals are answered in chat or at the desk"(story) {
    const { host, topic } = story
    if (!host.can.approvals) return
    assert.ok(
      host.runCommand && (story.desk.allow || host.can.hidesDialog),
      "approvals need runCommand and allow",
    )
    const cases = [
      ["allowed-in-chat", () => topic.tap("Allow"), "Allowed by", true],
      ["denied-in-chat", () => topic.tap("Deny"), "Denied by", false],
      ["allowed-at-desk", () => story.desk.allow?.(), "at the desk", true],
    ] as const
    for (const [file, decide, outcome, runs] of host.can.hidesDialog ? cases.slice(0, 2) : cases) {
      const steps = [
        { ...host.runCommand(`touch ${file}`), text: `Making ${file}.` },
        ...story.answer("The command is settled."),
      ]
      const after = await story.send(`please make ${file} now`, ...steps)
      const card = await topic.waitForButton("Allow", { after })
      assert.match(card.text, new RegExp(`touch ${file}`))
      story.assertPosted(`Making ${file}.`, card.text)
      assert.equal(existsSync(join(host.project, file)), false)
      await decide()
      await topic.until(() => card.text.includes(outcome) && card.buttons.length === 0, { what: outcome })
      // Some hosts end the whole turn at a denial.
      await topic.waitFor(runs ? posted("is settled") : /is settled|Stopped/, { after: card })
      assert.equal(existsSync(join(host.project, file)), runs)
    }
  },

  async "a card still works after c3 stop and c3 start"(story) {
    const { host, topic } = story
    if (!host.runCommand) return
    const ask = host.callTool("ask", { question: "Go on?", options: ["Onward", "Halt"] })
    const chosen = story.answer(
      ({ results }) => `After the pause: ${results.map(({ text }) => text).join(" ")}`,
    )
    const after = await story.send("pause the broker", host.runCommand("touch after-pause"), ask, ...chosen)
    for (const button of ["Allow", "Onward"]) {
      const card = await topic.waitForButton(button, { after })
      await host.world.run(["stop"])
      await host.world.run(["start"])
      await eventually(async () => (await story.holders())[0]?.connected, {
        what: "the session to reconnect",
      })
      topic.tap(button, { on: card })
      await topic.until(() => /(Allowed|Answered) by/.test(card.text), { what: `${button} to be taken` })
    }
    await topic.waitFor(/After the pause:.*Onward/s)
    assert.ok(existsSync(join(host.project, "after-pause")))
  },

  async "/stop interrupts the turn, or says that it cannot"(story) {
    const { host, topic } = story
    const { message, release } = await story.holdTurn("work until told")
    if (host.can.stop) await story.reaction(message, "👀")
    await topic.ask("/stop", host.can.stop ? "Stopped" : /cannot|instead/)
    // A host that cannot report an interrupted turn's end is waited for all the same.
    if (host.can.stop) await story.desk.idle()
    release()
  },

  async "the claim outlives a SIGKILL of the broker"(story) {
    const { host, topic } = story
    await story.send("before the crash", ...story.answer("Still here."))
    await story.reaction(topic.messages.findLast(({ text }) => text === "before the crash") as Shown, "👍")
    await topic.waitFor(posted("Still here."))
    // The broker has recorded that send once it has made a later one.
    await topic.ask("/mirror", "Mirror is off")
    await host.world.killDaemon("SIGKILL")
    await eventually(async () => (await story.holders())[0]?.connected, { what: "the session to reconnect" })
    await story.reaction(await story.send("after the crash", ...story.answer("Survived.")), "👍")
    await topic.waitFor("Survived.")
    story.assertTold("before the crash", "after the crash")
  },

  async "after it quits messages are held, and they reach the resumed conversation"(story) {
    const { host, topic } = story
    await story.desk.idle()
    await story.desk.quit()
    await eventually(async () => (await story.holders()).length === 0, { what: "the claim to end" })
    for (const text of ["away one", "away two", "away three"]) topic.say(text)
    const after = topic.say(story.plan("away four", ...story.answer("Back again.")))
    await topic.waitFor("Held", { after: topic.messages.find(({ text }) => text === "away one") as Shown })
    story.desk = await story.desk.resume()
    if (host.can.resume) await story.collect()
    else {
      assert.deepEqual(await story.holders(), [])
      await story.type(host.callTool("attach", { name: "orchard" }), { text: "Now attached." })
    }
    await topic.waitFor(host.can.resume ? "Resumed" : "Attached", { after })
    if (!host.can.resume && host.can.delivery === "pull") await story.collect()
    await topic.waitFor("Back again.")
    await story.reaction(after, "👍")
    story.assertTold("away one", "away two", "away three", "away four")
  },

  async "nothing private or repeated reached the chat, and nothing is left"({ host, topic }) {
    for (const text of ["A private turn.", "Replied."])
      assert.ok(!topic.botTexts.join().includes(text), `"${text}" was posted`)
    for (const text of ["Got the backlog.", "Did both.", "By tool.", "Survived.", "Back again."])
      assert.equal(copiesOf(topic, text), 1, `copies of "${text}"`)
    assert.deepEqual(await host.world.json("queue"), [])
    assert.doesNotMatch(host.world.log, /crashed|not handled|does not understand/)
  },
}

/** Takes one host through the story that every host must pass. A failure names its chapter. */
export const runConformance = async (host: Harness): Promise<void> => {
  const story = new Story(host, await host.open())
  for (const [title, chapter] of Object.entries(chapters))
    await chapter(story).catch((cause: unknown) => {
      throw new Error(`Failed: ${title}\n${story.topic.toString()}\n${host.world.log.slice(-2000)}`, {
        cause,
      })
    })
}
