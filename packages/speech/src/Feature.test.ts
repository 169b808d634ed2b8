import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { DownloadFailed } from "@c3/core/ports/Channel"
import { Voice } from "@c3/core/ports/Voice"
import { Config } from "@c3/core/runtime/Config"
import { Store } from "@c3/core/store/Store"
import { makeAttachedWith, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { speechRig } from "@c3/testkit/rigs/SpeechRig"
import { SAMPLE_FILE } from "@c3/testkit/speech/Sample"
import { errorFrom } from "@c3/testkit/speech/SpeechServer"
import { eventually } from "@c3/testkit/Waiting"
import { Effect, Exit, Fiber, Scope } from "effect"
import { readFileSync } from "node:fs"
import { describe, expect, onTestFinished, test } from "vitest"
import { speech, speechLayer } from "./Feature.ts"

const HEARD = "[Transcribed voice]: Run the tests."
const SECOND = { id: 3, name: "Second operator", role: "operator" }

/** The real core with both plugins, a fake channel, and a session attached to `api`. */
const setUp = async (...makers) => {
  const rig = await speechRig(...makers)
  const { run, home } = rig
  const scope = await run(Scope.make())
  onTestFinished(() => run(Scope.close(scope, Exit.void)))
  const started = makeAttachedWith([{ ...speech, layer: speechLayer(rig.env) }], {}, { config: home })
  const broker = await run(Scope.extend(started, scope))
  const { get, channel, agent } = broker
  channel.download = () => Effect.succeed(readFileSync(SAMPLE_FILE))
  // The outbox deletes its copy of a file once that is sent.
  const { send } = channel
  channel.send = (route, content, options) => {
    const media = content.media?.map((item) => ({ ...item, bytes: readFileSync(item.source.path) }))
    return send(route, { ...content, media }, options)
  }
  return {
    ...rig,
    broker,
    channel,
    agent,
    voice: async (fileId, { text = "", kind = "voice", ...rest } = {}) => {
      const attachments = [{ kind, fileId, mime: "audio/ogg", seconds: 1 }]
      const arrival = await run(broker.arrival(text, { attachments, ...rest }))
      await run(broker.accept({ ...arrival, typed: false }))
      return arrival.message
    },
    told: (count) => eventually(() => agent.texts().flat().length >= count && agent.texts().flat()),
    posted: (text) => eventually(() => broker.posts(text).at(-1)),
    configure: (path, value) => run(get(Config).update(() => [[path.split("."), value]])),
    retranscribe: (file_id) => broker.callTool(agent, "retranscribe", { file_id }),
  }
}

describe("voice in", () => {
  test("the session gets the words and the audio, and the chat a readback", async () => {
    const { voice, told, posted, agent } = await setUp("openai")
    const note = await voice("a", { text: "A caption" })
    expect(await told(1)).toEqual([`${HEARD}\n\nA caption`])
    expect(readFileSync(agent.batches[0].items[0].message.attachments[0].path)).toEqual(
      readFileSync(SAMPLE_FILE),
    )
    expect(await posted("🎤")).toMatchObject({
      replyTo: note.id,
      content: { spans: [{ style: "quote", text: "🎤 Run the tests." }] },
    })
  })

  test("the words of a quoted note join the quote, and are not the sender's", async () => {
    const { voice, told, agent, broker } = await setUp("openai")
    const attachments = [{ kind: "voice", fileId: "a", mime: "audio/ogg", seconds: 1, quoted: true }]
    await voice("a", { text: "Is this right?", attachments, replyTo: { author: "Guest", text: "[voice]" } })
    expect(await told(1)).toEqual(["Is this right?"])
    expect(agent.batches[0].items[0].message.replyTo.text).toContain(HEARD)
    expect(broker.posts("🎤")).toEqual([])
  })

  test("with no session, the readback is the Held notice, and a long one is a file", async () => {
    const { voice, posted, server, channel } = await setUp("openai")
    const words = `First. ${"More. ".repeat(1000)}Last.`
    server.transcript = () => words
    await voice("a", { place: PLACES.web, kind: "audio" })
    const { text, content } = await posted("🎤")
    expect(text).toMatch(/^🎤 First\.[^]{0,800}Last\.\n📨 Held: 1 message /)
    expect(content.media[0].bytes.toString()).toBe(words)
    expect(channel.posts.filter(({ route }) => route === "web app")).toHaveLength(1)
  })

  test("a hung provider holds later text for 10 s, and takes two notes at a time", async () => {
    const { voice, told, server, broker, run, agent } = await setUp("openai")
    const release = server.hang("openai")
    for (const id of ["a", "b", "c"]) await voice(id)
    await run(broker.say("Typed"))
    await server.until(() => server.calls.length === 2)
    await run(pass("9999 millis"))
    expect(agent.texts()).toEqual([])
    await run(pass("1 millis"))
    expect(await told(1)).toEqual(["Typed"])
    expect(server.calls).toHaveLength(2)
    release()
    expect(await told(4)).toEqual(["Typed", HEARD, HEARD, HEARD])
  })

  test("/stop says that it has passed a note which is still being transcribed", async () => {
    const { server, voice, run, broker, posted, told } = await setUp("openai")
    const release = server.hang("openai")
    await voice("a")
    await run(broker.say("/stop"))
    await posted("1 earlier message had yet to be transcribed")
    release()
    expect(await told(1)).toEqual([HEARD])
  })

  test("a transcript runs no command and answers no card, even with a blank prefix", async () => {
    const { voice, told, server, run, agent, posted, configure } = await setUp("openai")
    await configure("channels.telegram.stt_prefix", " ")
    await run(agent.askPermission("push"))
    await run(pass("15 seconds"))
    const card = await posted("git push")
    server.transcript = () => "/stop"
    await voice("a")
    await told(1)
    server.transcript = () => "yes"
    await voice("b", { replyTo: { id: card.id, author: "c3", text: card.text } })
    expect(await told(2)).toEqual(["[Transcribed voice]: /stop", "[Transcribed voice]: yes"])
    expect([agent.controls, agent.verdicts]).toEqual([[], []])
  })

  test("a failing download is retried, told once, and given up when it expires", async () => {
    const { voice, told, run, channel, broker, configure, posted } = await setUp("openai")
    await configure("plugins.stt.voice_retry_expiry", "1h")
    const working = channel.download
    channel.download = () => new DownloadFailed({ retry: true, message: "No connection." })
    await voice("a")
    await run(pass("30 minutes"))
    expect(broker.posts("keeps trying")).toHaveLength(1)
    await voice("b")
    await run(pass("35 minutes"))
    await posted("Not transcribed. No connection.")
    channel.download = working
    await run(pass("5 minutes"))
    expect(await told(2)).toEqual([expect.stringContaining("send it again"), HEARD])
  })

  test("with no provider both are told what to do, and retranscribe works once there is one", async () => {
    const { voice, told, posted, server, write, run, retranscribe } = await setUp()
    const note = await voice("a")
    expect((await told(1))[0]).toMatch(/c3 setup stt.*retranscribe/)
    await posted("c3 setup stt")
    write("speech.env", server.keyFile("groq"))
    expect(await run(retranscribe("a"))).toBe(HEARD)
    expect((await posted("🎤")).replyTo).toBe(note.id)
  })

  test("retranscribe refuses another route's audio, until it is drained here", async () => {
    const { voice, posted, run, retranscribe, broker } = await setUp("openai")
    await voice("a", { place: PLACES.web })
    await posted("🎤")
    expect(await run(retranscribe("a"))).toContain("no recording with that file_id")
    const inbox = broker.get(InboxRepo)
    const rows = await run(inbox.list(broker.routeId(PLACES.web), "queued"))
    await run(broker.get(Store).transaction(inbox.move(rows, broker.routeId(PLACES.api), "web app")))
    expect(await run(retranscribe("a"))).toBe(HEARD)
  })

  test("a retranscription whose caller leaves arrives as a message from the same sender", async () => {
    const { voice, told, server, run, retranscribe, agent, posted } = await setUp("openai")
    server.intercept = () => errorFrom("openai", 400, "Unreadable")
    await voice("a", { sender: SECOND })
    expect((await told(1))[0]).toContain("Call retranscribe")
    await posted("openai: HTTP 400: Unreadable.")
    const release = server.hang("openai")
    const call = await run(Effect.forkDaemon(retranscribe("a")))
    await server.until(() => server.calls.length === 2)
    await run(Fiber.interrupt(call))
    release()
    await told(2)
    const { message } = agent.batches[1].items[0]
    expect(message).toMatchObject({ text: HEARD, sender: SECOND, edited: true })
    expect(message.attachments[0].problem).toBeUndefined()
  })

  test("when it is turned off, audio goes to no provider", async () => {
    const { voice, told, server, configure, run, retranscribe } = await setUp("openai")
    await configure("plugins.stt.enabled", false)
    await voice("a", { text: "A caption" })
    expect(await told(1)).toEqual(["A caption"])
    expect(await run(retranscribe("a"))).toContain("turned off")
    expect(server.calls).toEqual([])
  })
})

describe("voice out", () => {
  const answering = async (...makers) => {
    const it = await setUp(...makers)
    const { run, broker, agent, channel } = it
    return {
      ...it,
      command: async (text, place = PLACES.api) => {
        const { id } = await run(broker.say(text, { place }))
        return (await eventually(() => channel.posts.find(({ replyTo }) => replyTo === id))).text
      },
      answer: async (text) => {
        await run(broker.say("Well?"))
        await run(agent.finishTurn(text))
        return it.posted(text)
      },
      notes: () => channel.posts.filter(({ content }) => content.media?.[0]?.kind === "voice"),
    }
  }

  test("/tts on adds a note to each answer in that route, and the text does not wait", async () => {
    const { command, answer, notes, server } = await answering("openai")
    await command("/tts on", PLACES.web)
    await answer("Unspoken.")
    expect(await command("/TTS On")).toContain("Voice: openai")
    const release = server.hang("openai")
    const texts = [await answer("**One**"), await answer("```\nls\n```"), await answer("Two")]
    expect(notes()).toEqual([])
    release()
    await eventually(() => notes().length === 2)
    expect(notes().map(({ content, replyTo }) => [content.media[0].bytes, replyTo])).toEqual([
      [server.mp3("One."), texts[0].id],
      [server.mp3("Two."), texts[2].id],
    ])
    await command("/tts off")
    await answer("Unspoken again.")
    expect(await command("/tts")).toContain("are off")
    expect(server.calls).toHaveLength(2)
  })

  test("a failure is told once, not for each answer", async () => {
    const { command, answer, notes, server, broker } = await answering("openai")
    await command("/tts on")
    server.intercept = () => (server.calls.length <= 2 ? errorFrom("openai", 401, "No") : undefined)
    for (const text of ["One", "Two", "Three"]) await answer(text)
    await eventually(() => notes().length === 1)
    expect(broker.posts("No voice note. openai: it refused the key")).toHaveLength(1)
  })

  test("/tts on is refused with no voice, and the Voice port follows the switch", async () => {
    const { command, env, server, run, broker, configure } = await answering()
    expect(await command("/tts on")).toContain("c3 setup tts")
    Object.assign(env, server.env("openai"))
    const speak = () => run(Effect.merge(broker.get(Voice).speak("Hi")))
    expect(await speak()).toEqual({ bytes: server.mp3("Hi."), mime: "audio/mpeg" })
    await configure("plugins.tts.enabled", false)
    expect((await speak()).message).toContain("turned off")
  })
})
