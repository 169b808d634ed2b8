import { seeded } from "@c3/testkit/Fuzz"
import { FastCheck as fc } from "effect"
import { expect, test } from "vitest"
import { LineSplitter, MAX_FRAME, parseFrame } from "./Frames.ts"

const split = (bytes: Buffer, cuts: ReadonlyArray<number> = []) => {
  const splitter = new LineSplitter()
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b)]
  const chunks = edges.map((from, index) => bytes.subarray(from, edges[index + 1]))
  return { lines: [...chunks, null].flatMap((chunk) => splitter.push(chunk)), splitter }
}

test("any chunking and either line ending give the same frames, with or without the last ending", () => {
  const frame = fc.record({ op: fc.string(), text: fc.string({ unit: "binary" }) }, { noNullPrototype: true })
  const ending = fc.constantFrom("\n", "\r\n", "\n\n", "\r\n \r\n")
  fc.assert(
    fc.property(fc.array(fc.tuple(frame, ending)), fc.array(fc.nat()), fc.boolean(), (sent, cuts, trim) => {
      const text = sent.map(([value, end]) => JSON.stringify(value) + end).join("")
      const bytes = Buffer.from(trim ? text.trimEnd() : text)
      const { lines } = split(bytes, cuts)
      expect(lines.map((line) => parseFrame(line.text))).toEqual(sent.map(([value]) => value))
      for (const line of lines)
        expect(bytes.subarray(line.offset).toString().startsWith(line.text)).toBe(true)
    }),
    seeded(1),
  )
})

test("garbage is no frame, and does not harm the frame after it", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 300 }), fc.array(fc.nat()), (garbage, cuts) => {
      const { lines } = split(Buffer.concat([garbage, Buffer.from('\n{"op":"bye"}\n')]), cuts)
      expect(lines.flatMap((line) => parseFrame(line.text) ?? [])).toEqual([{ op: "bye" }])
    }),
    seeded(2),
  )
})

test.each(["[]", "null", "7", '"op"', "{}", '{"op":7}', '{"op":null}', "[".repeat(100_000)])(
  "value %# is no frame",
  (text) => expect(parseFrame(text)).toBeUndefined(),
)

test("a byte order mark and null fields are dropped", () => {
  const [line] = split(Buffer.from('\uFEFF{"op":"attach","name":null}')).lines
  expect(parseFrame(line!.text)).toStrictEqual({ op: "attach" })
})

test.each(["\n", "\r\n", ""])("the limit counts bytes, without the ending %j", (ending) => {
  const full = "é".repeat(MAX_FRAME / 2)
  const cuts = [100, MAX_FRAME, MAX_FRAME + 1]
  expect(split(Buffer.from(full + ending), cuts).lines.map(({ text }) => text.length)).toEqual([full.length])
  const over = split(Buffer.from(`first\n${full}x${ending}last\n`), cuts)
  expect(over.lines.map(({ text }) => text)).toEqual(["first"])
  expect(over.splitter.overflowed).toBe(true)
})
