import { speechRig } from "@c3/testkit/rigs/SpeechRig"
import { errorFrom } from "@c3/testkit/speech/SpeechServer"
import { Effect, Either } from "effect"
import { expect, test } from "vitest"
import { speechSection } from "../Settings.ts"
import { makeSynthesizer, readTtsSetup } from "./Synthesizer.ts"

const configOf = (tts = {}) => Either.getOrThrow(speechSection({ plugins: { tts } }))

const setUp = async (...makers) => {
  const rig = await speechRig(...makers)
  const speak = makeSynthesizer(rig.around)
  return { ...rig, speak: (text, tts = {}) => rig.run(Effect.merge(speak(text, configOf(tts)))) }
}

const LONG = "This is one of many sentences. ".repeat(200).trim()

test.each([
  ["sarvam", 3],
  ["elevenlabs", 2],
  ["openai", 2],
])("%s gets a long text in %i pieces, which are joined under one tag", async (maker, pieces) => {
  const { speak, server } = await setUp(maker)
  const { bytes, format } = await speak(LONG)
  const spoken = server.calls.flatMap((call) => call.spoken ?? [])
  expect(spoken).toHaveLength(pieces)
  expect(spoken.join(" ")).toBe(LONG)
  expect([format, bytes]).toEqual(["mp3", server.mp3(spoken.join(""))])
})

test("OpenRouter's samples become a WAV at the rate that it states", async () => {
  const { speak } = await setUp("openrouter")
  const { bytes, format } = await speak(LONG)
  expect([format, bytes.readUInt32LE(24), bytes.readUInt32LE(40), bytes.length]).toEqual([
    "wav",
    16_000,
    32_000,
    32_044,
  ])
})

test("when one piece fails, the next provider says all of it", async () => {
  const { speak, server } = await setUp("sarvam", "elevenlabs", "openai")
  server.intercept = ({ maker }) =>
    server.calls.length === 2
      ? errorFrom(maker, 400, "No")
      : maker === "elevenlabs"
        ? Response.json({})
        : undefined
  expect(await speak(LONG)).toMatchObject({
    provider: "openai",
    warnings: ["sarvam: HTTP 400: No.", "elevenlabs: it sent no audio."],
  })
  expect(server.calls.flatMap(({ maker, spoken }) => (maker === "openai" ? spoken : [])).join(" ")).toBe(LONG)
})

test("a hung provider gets half of the time", async () => {
  const { speak, server, elapse } = await setUp("sarvam", "openai")
  server.hang("sarvam")
  const result = speak("Hello.")
  await elapse(60_000)
  expect(await result).toMatchObject({ provider: "openai" })
})

test("Sarvam is told the text's language, and passed over for one that it lacks", async () => {
  const { speak, server } = await setUp("sarvam", "openai")
  for (const text of ["All done", "tests सफल रहे", "சோதனை முடிந்தது"]) await speak(text)
  await speak("झाले", { language: "mr-IN" })
  expect(server.calls.map(({ fields }) => fields.language_code)).toEqual(["en-IN", "hi-IN", "ta-IN", "mr-IN"])
  expect(await speak("Тесты прошли")).toMatchObject({ provider: "openai" })
})

test("C3_TTS_CHAIN outranks the config's chain", async () => {
  const { speak, env } = await setUp("sarvam", "elevenlabs", "openai")
  expect(await speak("Hi", { chain: "elevenlabs-flash-v25" })).toMatchObject({ provider: "elevenlabs" })
  env.C3_TTS_CHAIN = "OpenAI"
  expect(await speak("Hi", { chain: "elevenlabs-flash-v25" })).toMatchObject({ provider: "openai" })
})

test("with no key and no system voice, it says what to install", async () => {
  const { speak } = await setUp()
  expect((await speak("Hi")).message).toMatch(/^No voice is set up.*c3 setup tts$/)
})

test("ElevenLabs is still tried with a key that may not list voices", async () => {
  const { speak, server } = await setUp("elevenlabs")
  server.intercept = ({ method }) =>
    method === "GET"
      ? errorFrom("elevenlabs", 401, "The API key is missing the permission voices_read")
      : new Response("sound", { headers: { "content-type": "audio/mpeg" } })
  expect(await speak("Hi")).toMatchObject({ provider: "elevenlabs" })
})

test("OpenAI's own server is not asked for its retired model, unless the chain names it", async () => {
  const { env, around, run } = await setUp()
  const usable = async (order) =>
    (await run(readTtsSetup(around, configOf(), order))).usable.map(({ name }) => name)
  env.OPENAI_API_KEY = "dummy"
  expect([await usable(), await usable("openai")]).toEqual([[], ["openai"]])
  env.C3_TTS_OPENAI_MODEL = "a-later-model"
  expect(await usable()).toEqual(["openai"])
})
