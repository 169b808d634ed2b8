import { once } from "node:events"
import { createServer, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { type ModelReply, type ModelRequest, type Script, type ServiceError, withDefaults } from "./Script.ts"

/** One vendor's HTTP API. It asks `play` for the model's step, and gives false for a path that is not its own. */
export type WireFormat = (
  path: string,
  body: unknown,
  response: ServerResponse,
  play: (request: ModelRequest) => Promise<ModelReply | ServiceError>,
) => Promise<boolean>

export const sendJson = (
  response: ServerResponse,
  status: number,
  value: object,
  headers: Readonly<Record<string, string>> = {},
): void =>
  void response
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(JSON.stringify(value))

export interface ModelServer {
  readonly url: string
  /** Every request so far, oldest first. */
  readonly requests: ReadonlyArray<ModelRequest>
  close(): Promise<void>
}

/** Serves a scripted model on a free loopback port. */
export const startModelServer = async (format: WireFormat, script: Script): Promise<ModelServer> => {
  const requests: Array<ModelRequest> = []
  const server = createServer((incoming, response) => {
    const hangUp = new AbortController()
    response.on("close", () => hangUp.abort())
    const play = async (request: ModelRequest): Promise<ModelReply | ServiceError> => {
      requests.push(request)
      return withDefaults(await script(request, hangUp.signal))
    }
    const serve = async (): Promise<void> => {
      const path = (incoming.url ?? "").replace(/\?.*/, "")
      if (incoming.method !== "POST" || !(await format(path, await json(incoming), response, play)))
        response.writeHead(404).end()
    }
    serve().catch((error: unknown) => response.writeHead(500).end(String(error)))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    close: async () => {
      server.closeAllConnections()
      await once(server.close(), "close")
    },
  }
}
