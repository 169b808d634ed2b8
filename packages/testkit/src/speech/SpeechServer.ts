import { Changes, type Truthy } from "@c3/fake-telegram/Changes"
import { once } from "node:events"
import { createServer, type IncomingMessage } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { demand, type Maker, type SpeechCall, type Stage, type Upload } from "./Exchange.ts"
import { HANDLERS } from "./Makers.ts"
import { SAMPLE_WORDS } from "./Sample.ts"

const KEY_HEADERS = ["authorization", "xi-api-key", "api-subscription-key"]

/** Each maker's variables: the stem of their names, and what follows the host in its address. */
const VARIABLES: Record<Maker, { readonly stem: string; readonly path?: string; readonly header?: string }> =
  {
    openrouter: { stem: "OPENROUTER", path: "/api/v1", header: "authorization" },
    soniox: { stem: "SONIOX", header: "authorization" },
    elevenlabs: { stem: "ELEVENLABS", header: "xi-api-key" },
    sarvam: { stem: "SARVAM", header: "api-subscription-key" },
    openai: { stem: "OPENAI", path: "/v1", header: "authorization" },
    groq: { stem: "GROQ", header: "authorization" },
    local: { stem: "LOCAL_STT" },
    whisper: { stem: "WHISPER_CPP" },
  }

export const dummyKey = (maker: Maker): string => `dummy-secret-${maker}`

/** A refusal in the maker's own shape. */
export const errorFrom = (
  maker: Maker | "storage",
  status: number,
  message: string,
  init?: ResponseInit,
): Response =>
  Response.json(
    maker === "soniox"
      ? { status_code: status, error_type: "error", message }
      : maker === "elevenlabs"
        ? { detail: { status: "error", message } }
        : { error: { code: status, message } },
    { status, ...init },
  )

/** Gives the answer to send in place of the usual one, or undefined to go on as usual. It may take its time. */
export type Interceptor = (call: SpeechCall) => Response | undefined | Promise<Response | undefined>

const readCall = async (incoming: IncomingMessage): Promise<SpeechCall> => {
  const [, maker, path = ""] = /^\/(\w+)(.*)$/.exec(incoming.url ?? "") ?? []
  const headers = new Headers(incoming.headers as Record<string, string>)
  const bytes = await buffer(incoming)
  const type = headers.get("content-type") ?? ""
  const fields: Record<string, unknown> = type === "application/json" ? JSON.parse(bytes.toString()) : {}
  const call: SpeechCall = {
    maker: maker as Maker,
    method: incoming.method ?? "",
    path,
    headers,
    fields,
    bytes,
  }
  if (type.startsWith("multipart/form-data"))
    for (const [name, value] of await new Response(new Uint8Array(bytes), { headers }).formData())
      if (typeof value === "string") fields[name] = name in fields ? [fields[name], value].flat() : value
      else if (name === "file")
        call.audio = { name: value.name, bytes: Buffer.from(await value.arrayBuffer()) }
  return call
}

/** Every speech provider on one loopback port. It checks each request's form; it recognises and speaks nothing. */
export class SpeechServer implements Stage {
  readonly calls: Array<SpeechCall> = []
  /** Why requests were refused as malformed. A test expects none. */
  readonly violations: Array<string> = []
  readonly kept: Stage["kept"] = new Map()
  transcript: (audio: Upload) => string = () => SAMPLE_WORDS
  /** An empty ID3 tag and then the text, so that a test can read what was joined. It does not play. */
  mp3 = (text: string): Buffer => Buffer.from(`ID3\x04\0\0\0\0\0\x02\0\0${text}`)
  intercept: Interceptor = () => undefined
  readonly #changes = new Changes()
  readonly #server = createServer((incoming, outgoing) => {
    this.#answer(incoming)
      .then(async (response) => {
        const body = Buffer.from(await response.arrayBuffer())
        outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(body)
      })
      .catch(() => outgoing.destroy())
      .finally(() => this.#changes.announce())
  })

  static async start(): Promise<SpeechServer> {
    const server = new SpeechServer()
    await once(server.#server.listen(0, "127.0.0.1"), "listening")
    return server
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`
  }

  /** The variables that point c3 at these makers. */
  env(...makers: ReadonlyArray<Maker>): Record<string, string> {
    return Object.fromEntries(
      makers.flatMap((maker) => {
        const { stem, path = "", header } = VARIABLES[maker]
        const key = header ? [[`${stem}_API_KEY`, dummyKey(maker)]] : []
        return [[`${stem}_BASE_URL`, `${this.url}/${maker}${path}`], ...key]
      }),
    )
  }

  /** The same, as the text of a `speech.env`. */
  keyFile(...makers: ReadonlyArray<Maker>): string {
    return Object.entries(this.env(...makers))
      .map(([name, value]) => `${name}=${value}\n`)
      .join("")
  }

  /** Leaves the maker's requests unanswered, until the function that it gives is called. */
  hang(maker: Maker): () => void {
    const gate = new AbortController()
    this.intercept = (call) =>
      call.maker === maker && !gate.signal.aborted
        ? once(gate.signal, "abort").then(() => undefined)
        : undefined
    return () => gate.abort()
  }

  until<A>(check: () => A): Promise<Truthy<A>> {
    const scene = (): string =>
      this.calls.map(({ maker, method, path }) => `${maker} ${method} ${path}`).join("\n")
    return this.#changes.until(check, scene)
  }

  async close(): Promise<void> {
    this.#server.closeAllConnections()
    await once(this.#server.close(), "close")
  }

  async #answer(incoming: IncomingMessage): Promise<Response> {
    const call = await readCall(incoming)
    this.calls.push(call)
    this.#changes.announce()
    const intercepted = await this.intercept(call)
    try {
      return intercepted ?? this.#serve(call)
    } catch (error) {
      this.violations.push(`${call.maker} ${call.path}: ${(error as Error).message}`)
      return errorFrom(call.maker, 400, (error as Error).message)
    }
  }

  #serve(call: SpeechCall): Response {
    const { maker, method, path, headers } = call
    const header = maker === "storage" ? undefined : VARIABLES[maker].header
    demand(
      !KEY_HEADERS.some((name) => name !== header && headers.has(name)),
      "it carries a key that is not for this host",
    )
    const key = (header === "authorization" ? "Bearer " : "") + dummyKey(maker as Maker)
    if (header && headers.get(header) !== key)
      return errorFrom(maker, maker === "sarvam" ? 403 : 401, `Incorrect API key: ${headers.get(header)}`)
    for (const [pattern, handle] of Object.entries(HANDLERS[maker])) {
      const match = new RegExp(`^${pattern}$`).exec(`${method} ${path}`)
      const answer = match && handle(call, this, match[1] ?? "")
      if (answer) return answer instanceof Response ? answer : Response.json(answer)
    }
    throw new Error(`there is no ${method} here`)
  }
}
