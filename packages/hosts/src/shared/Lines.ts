// Reads a host's output, a line of JSON at a time.
import type { Readable } from "node:stream"

/** Node 24's readline also splits at U+2028, which JSON leaves as it is. */
export const onLines = (stream: Readable, handle: (line: string) => void): void => {
  let partial = ""
  stream.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n")
    lines[0] = partial + lines[0]
    partial = lines.pop() ?? ""
    lines.forEach(handle)
  })
  stream.resume()
}
