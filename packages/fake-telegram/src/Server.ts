import type { IncomingMessage, ServerResponse } from "node:http"
import { ApiError, badRequest, otherPoller, tooManyRequests } from "./ApiError.ts"
import { type Call, type Method, readBody } from "./Call.ts"
import type { Cloud } from "./Cloud.ts"
import { editingMethods } from "./Editing.ts"
import type { Fault, Faults, Gate } from "./Faults.ts"
import { managingMethods } from "./Managing.ts"
import { sendingMethods } from "./Sending.ts"

export const unauthorized = (): ApiError => new ApiError(401, "Unauthorized")
const notFound = (): ApiError => new ApiError(404, "Not Found")

const refusalFor = (fault: Fault | Gate | undefined): ApiError | undefined => {
  if (fault === "conflict") return otherPoller()
  if (fault === "server-error") return new ApiError(500, "Internal Server Error: restart")
  if (fault === "not-json") return new ApiError(502, "Bad Gateway")
  if (typeof fault !== "object") return undefined
  if ("retryAfter" in fault) return tooManyRequests(fault.retryAfter)
  return "code" in fault ? new ApiError(fault.code, fault.description) : undefined
}

const respond = (response: ServerResponse, outcome: unknown): void => {
  if (Buffer.isBuffer(outcome)) return void response.end(outcome)
  response.setHeader("content-type", "application/json")
  if (!(outcome instanceof ApiError)) return void response.end(JSON.stringify({ ok: true, result: outcome }))
  const { code, message, parameters } = outcome
  response.statusCode = code
  if (parameters?.retry_after) response.setHeader("retry-after", parameters.retry_after)
  response.end(JSON.stringify({ ok: false, error_code: code, description: message, parameters }))
}

/** A parameter of the wrong type surfaces as a TypeError. A 500 for it would be retried without end. */
const asRefusal = (error: unknown): ApiError =>
  error instanceof ApiError ? error : badRequest(String(error))

/** The HTTP side: the envelope, the token, the call log and the faults. */
export const requestHandler = (
  cloud: Cloud,
  faults: Faults,
  accepts: (token: string) => boolean,
): ((request: IncomingMessage, response: ServerResponse) => void) => {
  const methods = new Map(
    Object.entries({ ...managingMethods(cloud), ...sendingMethods(cloud), ...editingMethods(cloud) }).map(
      ([name, run]) => [name.toLowerCase(), { name, run }],
    ),
  )
  const download: Method = ({ params }) => {
    const link = cloud.files.links.get(String(params.file_path))
    if (!link || link.expires < cloud.clock.now()) throw notFound()
    return link.file.bytes
  }

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const [, isFile, encodedToken, path = "", query = ""] =
      /^\/(file\/)?bot([^/]*)\/([^?]*)\??(.*)/.exec(request.url ?? "") ?? []
    if (encodedToken === undefined) throw notFound()
    const token = decodeURIComponent(encodedToken)
    const hungUp = new AbortController()
    response.once("close", () => response.writableEnded || hungUp.abort())
    const method = isFile ? { name: "download", run: download } : methods.get(path.toLowerCase())
    const body = await readBody(request, isFile ? `file_path=${path}` : query)
    const call: Call = { method: method?.name ?? path, ...body, at: cloud.clock.now() }
    cloud.calls.push(call)

    const fault = faults.take(call)
    const gate = typeof fault === "object" && "stage" in fault ? fault : undefined
    if (fault) cloud.changes.announce()
    if (fault === "hang") return
    if (fault === "dropped") return void response.destroy()
    if (gate?.stage === "before") await gate.pass(call)
    if (typeof fault === "object" && "delayMs" in fault)
      await new Promise<void>((resume) => cloud.clock.after(fault.delayMs, resume))

    const attempt = async (): Promise<unknown> => {
      const refusal = refusalFor(fault)
      if (refusal) throw refusal
      if (!/^\d+:[\w-]+$/.test(token)) throw new ApiError(401, "Unauthorized: invalid token specified")
      if (!accepts(token)) throw unauthorized()
      if (!method) throw notFound()
      return method.run(call, hungUp.signal)
    }
    const running = attempt().catch(asRefusal)
    // A poll confirms its offset at once, and may then wait for long.
    if (call.method === "getUpdates") cloud.changes.announce()
    const outcome = await running
    call.status = outcome instanceof ApiError ? outcome.code : 200
    if (outcome instanceof ApiError) call.error = outcome.message
    cloud.changes.announce()

    if (gate?.stage === "after") await gate.pass(call)
    if (fault === "lost-response") response.destroy()
    else if (fault === "not-json")
      response.writeHead(502, { "content-type": "text/html" }).end("<html><h1>502 Bad Gateway</h1></html>")
    else respond(response, outcome)
  }

  return (request, response) =>
    void serve(request, response).catch((error) => respond(response, asRefusal(error)))
}
