import { sendJson, type WireFormat } from "./ModelServer.ts"
import type { ModelRequest } from "./Script.ts"

interface Part {
  readonly text?: string
  readonly functionResponse?: { readonly response: { readonly output?: string; readonly error?: string } }
}

interface Body {
  readonly systemInstruction?: { readonly parts: ReadonlyArray<Part> }
  readonly contents: ReadonlyArray<{ readonly role: string; readonly parts: ReadonlyArray<Part> }>
  readonly tools?: ReadonlyArray<{ readonly functionDeclarations?: ReadonlyArray<{ readonly name: string }> }>
}

const textOf = ({ text, functionResponse }: Part): string =>
  text ?? functionResponse?.response.error ?? functionResponse?.response.output ?? ""

const decode = ({ systemInstruction, contents, tools = [] }: Body): ModelRequest => {
  const fresh = contents
    .slice(contents.findLastIndex(({ role }) => role === "model") + 1)
    .flatMap((it) => it.parts)
  return {
    tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
    said: fresh.flatMap(({ text }) => text ?? []).join("\n"),
    results: fresh.flatMap((part) =>
      part.functionResponse ? { text: textOf(part), failed: "error" in part.functionResponse.response } : [],
    ),
    transcript: [...(systemInstruction?.parts ?? []), ...contents.flatMap((it) => it.parts)]
      .map(textOf)
      .join("\n"),
  }
}

const STATUSES: Readonly<Record<number, string>> = {
  401: "UNAUTHENTICATED",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
}

/** The streaming Gemini API, as far as Gemini CLI uses it. */
export const geminiContent: WireFormat = async (path, body, response, play) => {
  if (!path.endsWith(":streamGenerateContent")) return false
  const step = await play({ ...decode(body as Body), model: /models\/([^:]+):/.exec(path)?.[1] })
  if ("error" in step) {
    const status = STATUSES[step.status] ?? "INVALID_ARGUMENT"
    sendJson(response, step.status, { error: { code: step.status, message: step.error, status } })
    return true
  }
  const parts = [
    ...(step.text ? [{ text: step.text }] : []),
    ...step.calls.map(({ name, input }) => ({ functionCall: { name, args: input } })),
  ]
  const { input, output, cached } = step.tokens
  const chunk = {
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: input + cached,
      cachedContentTokenCount: cached,
      candidatesTokenCount: output,
      totalTokenCount: input + cached + output,
    },
  }
  response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(chunk)}\n\n`)
  return true
}
