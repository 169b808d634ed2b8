import { speechRig } from "@c3/testkit/rigs/SpeechRig"
import { SAMPLE_FILE, SAMPLE_WORDS } from "@c3/testkit/speech/Sample"
import { dummyKey, errorFrom } from "@c3/testkit/speech/SpeechServer"
import { Effect, Either } from "effect"
import { readFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { speechSection } from "../Settings.ts"
import { makeTranscriber } from "./Transcriber.ts"

const setUp = async (...makers) => {
  const rig = await speechRig(...makers)
  const transcribe = makeTranscriber(rig.around)
  return {
    ...rig,
    /** Gives the transcript, or else the failure. */
    hear: (recording = {}) =>
      rig.run(
        Effect.merge(
          transcribe({ path: SAMPLE_FILE, seconds: 1, ...recording }, Either.getOrThrow(speechSection({}))),
        ),
      ),
    asked: () => rig.server.calls.map(({ maker }) => maker),
  }
}

describe("each provider gets the Opus as it was recorded", () => {
  test.each(["openrouter", "elevenlabs", "sarvam", "openai", "groq", "local"])("%s", async (maker) => {
    const { hear, server } = await setUp(maker)
    expect(await hear()).toMatchObject({ text: SAMPLE_WORDS, warnings: [] })
    expect(server.calls).toHaveLength(1)
    expect(server.calls[0].audio).toEqual({
      name: expect.stringMatching(/\.ogg$/),
      bytes: readFileSync(SAMPLE_FILE),
    })
    expect(server.calls[0].path + JSON.stringify(server.calls[0].fields)).not.toMatch(
      /translations|"translate"|into English/,
    )
  })

  test("soniox, which keeps nothing afterwards", async () => {
    const { hear, server, elapse } = await setUp("soniox")
    const result = hear()
    await elapse(250)
    expect(await result).toMatchObject({ text: SAMPLE_WORDS, provider: "soniox" })
    expect(server.calls[0].audio.bytes).toEqual(readFileSync(SAMPLE_FILE))
    expect(server.kept.size).toBe(0)
  })

  test.each([30, undefined])("sarvam, as a batch job when the length is %s", async (seconds) => {
    const { hear, asked, elapse } = await setUp("sarvam")
    const result = hear({ seconds })
    await elapse(250)
    expect(await result).toMatchObject({ text: SAMPLE_WORDS })
    expect(asked().filter((maker) => maker === "storage")).toHaveLength(2)
  })
})

test("the vocabulary reaches each provider in its own form", async () => {
  const { hear, server, env, write, elapse } = await setUp(
    "openrouter",
    "soniox",
    "elevenlabs",
    "sarvam",
    "openai",
    "groq",
  )
  write("stt-vocabulary.txt", "Vitest != V test -- the runner\nC#\nList<T>\n")
  env.C3_STT_SARVAM_MODEL = "saaras:v4"
  env.C3_STT_LANGUAGE = "hi-IN"
  server.transcript = () => ""
  const result = hear()
  await elapse(250)
  expect((await result).message.match(/heard no speech/g)).toHaveLength(6)
  const sent = (maker) =>
    server.calls.find((call) => call.maker === maker && call.path !== "/v1/files").fields
  expect(sent("openrouter").messages[0].content).toContain("- Vitest (not V test): the runner")
  expect(sent("soniox")).toMatchObject({
    context: { terms: ["Vitest", "C#", "List<T>"] },
    language_hints: ["hi"],
  })
  expect(sent("elevenlabs")).toMatchObject({ keyterms: ["Vitest", "C#"], language_code: "hi" })
  expect(sent("sarvam")).toMatchObject({ keyterms: '["Vitest","C#","List<T>"]', language_code: "hi-IN" })
  expect(sent("openai")).toMatchObject({ "keywords[]": ["Vitest", "C#"], "languages[]": "hi" })
  expect(sent("groq")).toMatchObject({ prompt: "Vitest, C#, List<T>", language: "hi" })
})

test("translation is asked of each provider that can do it", async () => {
  const { hear, server, env, elapse } = await setUp("openrouter", "soniox", "sarvam", "openai", "groq")
  env.C3_STT_TRANSLATE = "ON"
  const through = async (name) => {
    env.C3_STT_CHAIN = name
    expect(await hear()).toMatchObject({ text: SAMPLE_WORDS, provider: name })
    return server.calls.at(-1)
  }
  expect((await through("gemini")).fields.messages[0].content).toContain("into English")
  expect((await through("sarvam")).fields.mode).toBe("translate")
  // OpenAI's translations have ended at the fake, so the note is transcribed instead.
  await through("openai")
  expect(server.calls.slice(-2).map(({ path }) => path)).toEqual([
    "/v1/audio/translations",
    "/v1/audio/transcriptions",
  ])
  expect((await through("groq")).path).toBe("/openai/v1/audio/translations")
  await Promise.all([through("soniox"), elapse(250)])
  expect(server.calls.find(({ fields }) => fields.file_id).fields.translation.target_language).toBe("en")
})

describe("the chain", () => {
  test("follows the Go C3's names, and skips providers with no key", async () => {
    const { hear, env, asked } = await setUp("openrouter", "sarvam")
    env.C3_STT_CHAIN = " ElevenLabs-Scribe-v2, sarvam-saaras-v3 ,gemini-3-flash-openrouter"
    expect(await hear()).toMatchObject({ provider: "sarvam", warnings: [] })
    expect(asked()).toEqual(["sarvam"])
  })

  test("sends nothing elsewhere when its only name is misspelt", async () => {
    const { hear, env, asked } = await setUp("openai", "local")
    env.C3_STT_CHAIN = "locall"
    expect(await hear()).toMatchObject({
      kind: "unset",
      message: expect.stringContaining("Name 1 in the chain"),
    })
    env.C3_STT_CHAIN = "groq"
    expect((await hear()).message).toContain("groq needs GROQ_API_KEY.")
    expect(asked()).toEqual([])
  })

  test("waits out a short 429, and tries a 500 once more", async () => {
    const { hear, server, asked, elapse } = await setUp("openai", "groq")
    const faults = [
      errorFrom("openai", 500, "Oops"),
      errorFrom("openai", 503, "Overloaded"),
      errorFrom("groq", 429, "Slow down", { headers: { "retry-after": "7" } }),
    ]
    server.intercept = () => faults.shift()
    const result = hear()
    await elapse(2000)
    await elapse(7000)
    expect(await result).toMatchObject({ provider: "groq", warnings: ["openai: HTTP 503: Overloaded."] })
    expect(asked()).toEqual(["openai", "openai", "groq", "groq"])
  })

  test.each([
    [
      "a long 429",
      () => errorFrom("openrouter", 429, "Later", { headers: { "retry-after": "60" } }),
      "HTTP 429: Later",
    ],
    ["no credit", () => errorFrom("openai", 429, "insufficient_quota"), "out of credit"],
    [
      "a model that is gone",
      () => errorFrom("groq", 400, "The model `x` has been decommissioned and is no longer supported."),
      "To change C3_STT_GEMINI_MODEL, run `c3 setup stt gemini --model MODEL`",
    ],
    ["an error in a 200", () => errorFrom("openrouter", 200, "Provider down"), "Provider down"],
    ["ElevenLabs' shape of error", () => errorFrom("elevenlabs", 422, "Too short"), "HTTP 422: Too short"],
    ["Soniox's shape of error", () => errorFrom("soniox", 400, "Bad file"), "HTTP 400: Bad file"],
    ["a proxy's page", () => new Response("<html>"), "not in the expected form"],
    ["a redirect", () => Response.redirect("http://127.0.0.1:1/", 307), "HTTP 307"],
    [
      "half a transcript",
      () => Response.json({ choices: [{ finish_reason: "length", message: { content: "Delete every" } }] }),
      "stopped early",
    ],
  ])("falls through at once on %s", async (_, fault, reason) => {
    const { hear, server, asked } = await setUp("openrouter", "groq")
    server.intercept = ({ maker }) => (maker === "openrouter" ? fault() : undefined)
    expect(await hear()).toMatchObject({ text: SAMPLE_WORDS, warnings: [expect.stringContaining(reason)] })
    expect(asked()).toEqual(["openrouter", "groq"])
  })

  test("leaves a hung provider after 90 s, and tries it last for the next note", async () => {
    const { hear, server, asked, elapse } = await setUp("openrouter", "groq")
    server.hang("openrouter")
    const result = hear()
    await server.until(() => server.calls.length === 1)
    await elapse(90_000)
    expect(await result).toMatchObject({ provider: "groq", warnings: ["gemini: no answer within 90 s."] })
    expect(await hear()).toMatchObject({ provider: "groq", warnings: [] })
    expect(asked()).toEqual(["openrouter", "groq", "groq"])
  })

  test("deletes what Soniox holds when its job hangs or fails", async () => {
    const { hear, server, elapse } = await setUp("soniox")
    server.intercept = ({ method }) => (method === "GET" ? new Promise(() => {}) : undefined)
    const hung = hear()
    await server.until(() => server.calls.length === 3)
    await elapse(240_000)
    expect((await hung).message).toBe("soniox: no answer within 240 s.")
    server.intercept = ({ method }) =>
      method === "GET" ? Response.json({ status: "error", error_message: "Invalid audio" }) : undefined
    expect((await hear()).message).toBe("soniox: Invalid audio.")
    expect(server.kept.size).toBe(0)
  })

  test("names every failure, and never a key", async () => {
    const { hear, server, env } = await setUp("openrouter", "elevenlabs", "openai", "groq", "whisper")
    env.ELEVENLABS_API_KEY = "wrong-secret"
    env.GROQ_API_KEY = "two secret words"
    server.intercept = ({ maker }) =>
      ({
        openrouter: errorFrom(maker, 400, `Bad ${dummyKey("openrouter")}`),
        openai: errorFrom(maker, 400, "Bad dummy-secret-****nai"),
      })[maker]
    expect((await hear()).message).toBe(
      "gemini: HTTP 400: Bad <key>. elevenlabs: it refused the key (HTTP 401). openai: HTTP 400: Bad <key>. " +
        "whisper-cpp: failed to read audio data. " +
        "GROQ_API_KEY has a space, a quote or another character that no key has. Copy it again.",
    )
  })
})

test("a recording that cannot be used goes to no provider", async () => {
  const { hear, write, asked, home } = await setUp("openai")
  expect((await hear({ path: write("empty.ogg", "") })).message).toBe("The recording is empty.")
  expect((await hear({ path: write("note.amr", "#!AMR") })).message).toContain("need ffmpeg")
  expect((await hear({ seconds: 7201 })).message).toContain("over 2 hours")
  expect((await hear({ path: home })).message).toContain("Cannot read")
  expect(asked()).toEqual([])
})

test("a program that c3 runs gets no key", async () => {
  const { hear, write, home } = await setUp("openai")
  write("ffmpeg", `#!/bin/sh\nexport -p > "${home}/seen"\n`, 0o700)
  await hear()
  expect(readFileSync(`${home}/seen`, "utf8")).toContain("PATH")
  expect(readFileSync(`${home}/seen`, "utf8")).not.toMatch(/secret|OPENAI/)
})
