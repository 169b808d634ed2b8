import { once } from "node:events"
import { PassThrough } from "node:stream"
import { expect, test } from "vitest"
import { onLines } from "./Lines.ts"

test("a line ends only at a line feed, however its bytes arrive", async () => {
  const [stream, lines] = [new PassThrough(), []]
  onLines(stream, (line) => lines.push(line))
  for (const byte of Buffer.from('"a\u2028b"\n"é"\n')) stream.write(Buffer.of(byte))
  await once(stream.end(), "end")
  expect(lines).toEqual(['"a\u2028b"', '"é"'])
})
