// Serves the app's own code. Anyone may load it: it holds no data, and includes the login page.
import { Paths } from "@c3/core/runtime/Paths"
import { reject } from "@c3/util/Http"
import { Effect } from "effect"
import { readFile } from "node:fs/promises"
import { extname, join } from "node:path"
import { promisify } from "node:util"
import { gzip } from "node:zlib"
import type { Handler } from "./Requests.ts"

const APP_FILE = /^GET \/(|app\.(?:js|css|webmanifest)|worker\.js|icon\.(?:svg|png)|part-[\w-]+\.js)$/

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".webmanifest": "application/manifest+json",
  ".svg": "image/svg+xml",
  ".png": "image/png",
}

/** Takes a request's method and path. */
export const appFileHandler = (request: string): Handler | undefined => {
  const found = APP_FILE.exec(request)?.[1]
  if (found === undefined) return undefined
  const name = found || "index.html"
  return Effect.fnUntraced(function* ({ request: { headers }, response }) {
    const path = join((yield* Paths).dist, "web", name)
    const compresses = /\bgzip\b/.test(String(headers["accept-encoding"]))
    const body = yield* Effect.tryPromise({
      try: () => readFile(path).then((bytes) => (compresses ? promisify(gzip)(bytes) : bytes)),
      catch: () => reject(404, "There is nothing here. Reload the page."),
    })
    response.writeHead(200, {
      "content-type": TYPES[extname(name)],
      "content-length": body.length,
      vary: "accept-encoding",
      ...(compresses ? { "content-encoding": "gzip" } : {}),
      // A part's name holds the hash of its content.
      ...(name.startsWith("part-") ? { "cache-control": "max-age=31536000, immutable" } : {}),
    })
    response.end(body)
  })
}
