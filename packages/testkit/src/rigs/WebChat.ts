import { once } from "node:events"
import { type IncomingMessage, request } from "node:http"
import { request as secureRequest, type RequestOptions } from "node:https"
import { type AddressInfo, createServer } from "node:net"
import { buffer } from "node:stream/consumers"

/** Undefined removes a header that would be sent otherwise. */
type Headers = Record<string, string | undefined>

export const LINK = /https?:\S+#login=[\w-]+/

/** Holds a port of loopback until `close`. */
export const holdPort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  return {
    port: (server.address() as AddressInfo).port,
    close: () => new Promise((resolve) => server.close(resolve)),
  }
}

/** For a chat whose address must outlive a restart, which port 0 would not. */
export const freeAddress = async () => {
  const { port, close } = await holdPort()
  await close()
  return `127.0.0.1:${port}`
}

/** The web chat's HTTP as its page speaks it. Unlike a page it can send any Host or Origin. */
export class WebClient {
  headers: Headers = {}
  origin: string
  options: RequestOptions

  constructor(origin: string, options: RequestOptions = {}) {
    this.origin = origin
    this.options = options
  }

  /** Resolves once the headers are in. */
  async open(path: string, body?: object, headers: Headers = {}): Promise<IncomingMessage> {
    const encoded = body && new Response(body instanceof FormData ? body : JSON.stringify(body))
    const posted = encoded && { origin: this.origin, "content-type": encoded.headers.get("content-type") }
    const sent = (this.origin.startsWith("https") ? secureRequest : request)(this.origin + path, {
      ...this.options,
      agent: false,
      method: body ? "POST" : "GET",
      headers: JSON.parse(JSON.stringify({ ...posted, ...this.headers, ...headers })),
    })
    sent.end(encoded && Buffer.from(await encoded.arrayBuffer()))
    return (await once(sent, "response"))[0]
  }

  async ask(path: string, body?: object, headers: Headers = {}) {
    const response = await this.open(path, body, headers)
    const text = String(await buffer(response))
    const json = response.headers["content-type"] === "application/json" ? JSON.parse(text) : undefined
    return { status: response.statusCode, headers: response.headers, text, json }
  }

  async logIn(link: string) {
    const result = await this.ask("/api/login", { secret: link.split("#login=")[1] })
    if (result.status === 200)
      this.headers = { cookie: result.headers["set-cookie"]?.[0]?.split(";")[0], "x-c3-key": result.json.key }
    return result
  }

  send(message: object, files: ReadonlyArray<File> = [], headers: Headers = {}) {
    const form = new FormData()
    form.set("message", JSON.stringify({ key: crypto.randomUUID(), ...message }))
    for (const file of files) form.append("file", file)
    return this.ask("/api/messages", form, headers)
  }

  async history(conversation: number | string) {
    const { messages } = (await this.ask(`/api/messages?conversation=${conversation}`)).json
    return messages.map((it: { spans: Array<{ text: string }> }) => ({
      ...it,
      text: it.spans.map(({ text }) => text).join(""),
    }))
  }
}
