import { speechRig } from "@c3/testkit/rigs/SpeechRig"
import { Either } from "effect"
import { inspect } from "node:util"
import { expect, test } from "vitest"
import { editKeyFile, parseKeyFile } from "./KeyFile.ts"
import { accessTo, SERVICES } from "./Services.ts"
import { parseVocabulary } from "./stt/Vocabulary.ts"
import { readVariables } from "./Variables.ts"

test.each([
  "GROQ_API_KEY=abc",
  "\uFEFFexport GROQ_API_KEY = 'abc'\r\n",
  "groq_api_key=“abc” # mine",
  "  GROQ_API_KEY:\u00A0abc\u200B  # mine\r",
])("the key in %j is abc", (text) => {
  expect(parseKeyFile(text)).toEqual({
    assignments: [{ line: 1, name: "GROQ_API_KEY", value: "abc" }],
    badLines: [],
  })
})

test("an edit keeps comments and other lines", () => {
  const edited = editKeyFile("# Mine\r\nexport a=1\r\nB=2\r\nC=3\r\nA=old\r\n", { A: "new", C: "" })
  expect(edited).toBe('# Mine\nB=2\nA="new"\n')
})

test("the environment comes first, then speech.env, then the Go C3's files, each read afresh", async () => {
  const { around, env, write, run } = await speechRig()
  const key = async (direction) => (await run(readVariables(around, direction))).get("SARVAM_API_KEY")
  write(".claude/stt.env", "SARVAM_API_KEY=stt")
  expect(await key("tts")).toBe("stt")
  write(".claude/tts.env", "SARVAM_API_KEY=tts")
  expect([await key("stt"), await key("tts")]).toEqual(["stt", "tts"])
  write("speech.env", "SARVAM_API_KEY=own")
  expect(await key("tts")).toBe("own")
  env.SARVAM_API_KEY = "env"
  expect(await key("stt")).toBe("env")
})

test("a bad line is named by its number, and costs no other line", async () => {
  const { around, write, run } = await speechRig()
  write("speech.env", "sk-hidden\nGROQ_API_KEY=hidden\nOPENAI_KEY=hidden")
  write(".claude/stt.env", Buffer.from("\uFEFFA=hidden", "utf16le"))
  const variables = await run(readVariables(around, "stt"))
  expect(variables.get("GROQ_API_KEY")).toBe("hidden")
  expect(variables.problems.join("\n")).toMatch(
    /not UTF-8.*\nLine 1 .* NAME=value.*\nLine 3 .* does not know/,
  )
  expect(inspect([variables, accessTo(SERVICES.groq, variables)], { depth: 9 })).not.toContain("hidden")
})

test.each([
  ["groq", undefined, "https://api.groq.com/openai/v1"],
  ["groq", "https://api.groq.com/openai/v1/", "https://api.groq.com/openai/v1"],
  ["local", "http://speech.example:8000", "http://speech.example:8000/v1"],
  ["whisperCpp", "http://127.0.0.1:8080/inference", "http://127.0.0.1:8080"],
  ["openai", "http://proxy.example/v1", "OPENAI_BASE_URL must use https://"],
  ["local", "localhost:8000", "LOCAL_STT_BASE_URL must start with"],
])("%s at %s gives %s", (name, url, expected) => {
  const access = accessTo(SERVICES[name], { get: () => url, secret: () => undefined })
  if (Either.isRight(access)) expect(access.right.base).toBe(expected)
  else expect(access.left.startsWith(expected)).toBe(true)
})

test("a vocabulary reads the same however it was typed", () => {
  const terms = [
    { spelling: "Vitest", wrong: ["V test", "vy test"], note: "the runner" },
    { spelling: "C#", wrong: [], note: "" },
    { spelling: "--force", wrong: [], note: "" },
  ]
  expect(
    parseVocabulary("# Terms\nVitest != V test, vy test -- the runner\n\nC# # sharp\n--force\n"),
  ).toEqual(terms)
  expect(parseVocabulary("\uFEFF “Vitest”≠V\u00A0test ,vy test,—the runner \r\nC#\r--force\r\nC#")).toEqual(
    terms,
  )
})
