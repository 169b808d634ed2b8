// Sends files, whole or by range.
import { type HttpError, reject } from "@c3/util/Http"
import { Effect } from "effect"
import { createReadStream } from "node:fs"
import { stat } from "node:fs/promises"
import type { OutgoingHttpHeaders } from "node:http"
import { pipeline } from "node:stream/promises"
import { safeType } from "../FileTypes.ts"
import type { Exchange } from "./Requests.ts"

export const gone = (): HttpError => reject(404, "That file is no longer kept.")

/** Safari plays media only from a server that answers ranges. Any other kind of range gets the whole file. */
export const sendFile = Effect.fnUntraced(function* (
  { request, response }: Exchange,
  path: string,
  headers: OutgoingHttpHeaders,
) {
  const { size } = yield* Effect.tryPromise({ try: () => stat(path), catch: gone })
  const [, from, to] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? []
  const [start, end] = [Number(from), Math.min(to ? Number(to) : Infinity, size - 1)]
  const isPart = start <= end
  response.writeHead(isPart ? 206 : 200, {
    ...headers,
    "accept-ranges": "bytes",
    "content-length": isPart ? end - start + 1 : size,
    ...(isPart ? { "content-range": `bytes ${start}-${end}/${size}` } : {}),
  })
  // It fails when the browser has gone.
  yield* Effect.ignore(
    Effect.tryPromise(() => pipeline(createReadStream(path, isPart ? { start, end } : {}), response)),
  )
})

/** A file from a person or an agent is a picture, a recording or a download, and never a page of this origin. */
export const headersForUntrusted = (name: string): OutgoingHttpHeaders => {
  const type = safeType(name)
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`)
  return {
    "content-type": type ?? "application/octet-stream",
    "content-disposition": `${type ? "inline" : "attachment"}; filename*=UTF-8''${encoded}`,
    "content-security-policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
  }
}
