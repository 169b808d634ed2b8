import { wavOf } from "@c3/speech/tts/Sound"
import { Sandbox } from "@c3/testkit/Sandbox"
import { SAMPLE_FILE } from "@c3/testkit/speech/Sample"
import { dummyKey, errorFrom, SpeechServer } from "@c3/testkit/speech/SpeechServer"
import { World } from "@c3/testkit/World"
import { readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const withProviders = async (sandbox) => {
  const server = await SpeechServer.start()
  // The result must not depend on whether this machine has ffmpeg or a voice.
  sandbox.env.PATH = sandbox.bin
  onTestFinished(async () => {
    await sandbox.close()
    await server.close()
    expect(server.violations).toEqual([])
  })
  return server
}

test("a provider is set up, checked, used and removed from the command line", async () => {
  const sandbox = new Sandbox()
  const server = await withProviders(sandbox)
  const c3 = (line, options) => sandbox.run(line.split(" "), options)
  const keyFile = join(sandbox.c3Home, "speech.env")

  expect(await c3("stt check")).toMatchObject({ code: 1, stderr: expect.stringContaining("c3 setup stt") })
  expect((await c3("setup stt groq --key -", { stdin: "two words" })).stderr).toContain("Copy it again")
  const pasted = { stdin: `export GROQ_API_KEY=“${dummyKey("groq")}”\r\n` }
  await c3(`setup stt Groq --key - --url ${server.url}/groq`, pasted)
  const saved = await c3("setup stt openai --chain groq,openai", { env: server.env("openai") })
  expect(saved.stdout).toContain("c3 will try: groq, openai.")
  expect(saved.stdout).toContain(`at ${new URL(server.url).host}`)
  expect(statSync(keyFile).mode & 0o777).toBe(0o600)

  const check = await sandbox.json("stt", "check")
  expect(check.providers.slice(0, 3).map(({ state }) => state)).toEqual(["ready", "ready", "not set up"])
  expect(JSON.stringify([saved, check])).not.toContain("dummy-secret")

  server.intercept = ({ maker }) => (maker === "groq" ? errorFrom(maker, 413, "Too large") : undefined)
  expect(await sandbox.run(["stt", SAMPLE_FILE])).toEqual({
    code: 0,
    stdout: "Run the tests.\n",
    stderr: "groq: HTTP 413: Too large.\n",
  })
  await c3("tts say All **done** --out said.mp3")
  expect(readFileSync(join(sandbox.home, "said.mp3"))).toEqual(server.mp3("All done."))

  await c3("setup stt groq --remove")
  expect(readFileSync(keyFile, "utf8")).not.toContain("GROQ")
})

test("the default models and voice are ones that still work, and a refused one names its setting", async () => {
  const sandbox = new Sandbox()
  const server = await withProviders(sandbox)
  const env = server.env("openrouter", "openai", "elevenlabs")
  const c3 = (words, more = {}) => sandbox.run(words, { env: { ...env, ...more } })
  const say = (provider, more) => c3(["tts", "say", "Hi", "--provider", provider, "--out", "said"], more)

  const defaults = [
    await c3(["stt", SAMPLE_FILE, "--provider", "gemini"]),
    await c3(["stt", SAMPLE_FILE, "--provider", "openai"]),
    await say("openrouter"),
    await say("elevenlabs"),
  ]
  expect(defaults.map(({ code }) => code)).toEqual([0, 0, 0, 0])

  const { stderr } = await say("elevenlabs", { C3_TTS_ELEVENLABS_VOICE: "fromTheLibrary" })
  expect(stderr).toMatch(/needs a paid plan.*c3 setup tts elevenlabs --voice/)
  expect(stderr).not.toContain("credit")

  const retired = { C3_STT_OPENAI_MODEL: "gpt-4o-mini-transcribe" }
  server.transcript = () => ""
  server.calls.length = 0
  const live = await c3(["stt", "check", "--live"], retired)
  expect(server.calls.map(({ maker }) => maker)).toEqual(["openrouter", "elevenlabs", "openai"])
  expect(live).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/gemini +ready.*it answered[^]*openai +broken/),
    stderr: expect.stringMatching(/model gpt-4o-mini-transcribe.*C3_STT_OPENAI_MODEL/),
  })
  expect((await c3(["tts", "check", "--live"])).code).toBe(0)
})

test("whisper.cpp's text is not wrapped in mid-word", async () => {
  const sandbox = new Sandbox()
  const server = await withProviders(sandbox)
  const words = "Please rename the authentication middleware and its configuration everywhere."
  server.transcript = () => words
  const path = join(sandbox.home, "note.wav")
  writeFileSync(path, wavOf(Buffer.alloc(32_000), 16_000, 1).bytes)
  expect((await sandbox.run(["stt", path], { env: server.env("whisper") })).stdout).toBe(`${words}\n`)
})

test("a voice note and its spoken answer each outlive a hung provider and a crash", async () => {
  const world = await World.start({ daemon: false })
  const server = await withProviders(world)
  const topic = world.topic()
  writeFileSync(join(world.c3Home, "speech.env"), server.keyFile("openai"))
  const release = server.hang("openai")
  await world.startDaemon()

  const note = topic.sendFile({ kind: "voice", name: "note.oga", content: readFileSync(SAMPLE_FILE) })
  await server.until(() => server.calls.length === 1)
  await world.telegram.confirmed()
  await world.killDaemon()
  release()
  await world.startDaemon()
  await topic.waitFor(/🎤 Run the tests\.\s+📨 Held: 1 message/)
  expect(server.calls[1].audio).toEqual({ name: "audio.ogg", bytes: readFileSync(SAMPLE_FILE) })

  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  expect(await host.text("fetch_queue")).toContain("[Transcribed voice]: Run the tests.")
  server.transcript = () => "Run the rest."
  expect(await host.text("retranscribe", { file_id: note.file.id })).toBe(
    "[Transcribed voice]: Run the rest.",
  )

  await topic.ask("/tts on", /Spoken answers are on/)
  const [calls, resume] = [server.calls.length, server.hang("openai")]
  await host.text("reply", { text: "They **pass**." })
  await server.until(() => server.calls.length > calls)
  await host.close()
  await world.killDaemon()
  resume()
  await world.startDaemon()
  const spoken = await topic.until(() => topic.botMessages.find(({ file }) => file?.kind === "voice"))
  expect(spoken.file.bytes).toEqual(server.mp3("They pass."))
  expect(world.log).not.toMatch(/dummy-secret|Run the|crashed/)
})
