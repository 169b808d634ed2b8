import { expect, test } from "vitest"
import { parseQueue } from "./GoQueue.ts"

const line = (fields: object = {}) =>
  JSON.stringify({
    MessageID: 410,
    Sender: { UserID: 5, Username: "operator" },
    Text: "bump the deps",
    Attachments: null,
    ReplyTo: null,
    Timestamp: "2026-03-09T19:00:00.123456789+01:00",
    ...fields,
  })
const parse = (content: string, consumed = 0) => parseQueue("telegram__-1__31.jsonl", content, consumed, 7)
const voice = [{ Kind: "voice", FileID: "V", Size: 0, MIME: "audio/ogg", Name: "" }]

test("blank and corrupt lines count toward the cursor, and only pending ones are reported", () => {
  const content = [
    "{torn",
    "",
    line({ MessageID: 1 }),
    line({ MessageID: 2, V: 9 }),
    "[]",
    line({ Text: 7 }),
    '{"Mes',
  ]
  const { rows, unreadable } = parse(content.join("\r\n"), 3)
  expect(rows.map(({ message }) => [message.id, message.sentAt])).toEqual([
    [2, Date.UTC(2026, 2, 9, 18, 0, 0, 123)],
  ])
  expect(unreadable).toEqual([
    { line: 5, reason: "it is not a JSON object" },
    { line: 6, reason: "Text is missing or has the wrong type" },
    { line: 7, reason: "it is not valid JSON" },
  ])
})

test("a row keeps its key when the file is compacted or saved with CRLF, and twins stay apart", () => {
  const keys = (content: string, consumed = 0) => parse(content, consumed).rows.map(({ key }) => key)
  const before = keys([line({ MessageID: 1 }), line(), line()].join("\n"), 1)
  expect(new Set(before).size).toBe(2)
  expect(keys(`${line()}\r\n${line()}\r\n`)).toEqual(before)
  expect(keys(line({ _c3_queue_id: "K", Text: "(placeholder)" }))).toEqual(keys(line({ _c3_queue_id: "K" })))
})

test.each([
  ["(placeholder)", ""],
  ["🎤 transcribing", ""],
  ["[voice note: transcribing…]\nfor the api repo", "for the api repo"],
  ["for the api repo\ntranscribing", "for the api repo"],
])("a pending voice note with the text %j keeps %j", (Text, kept) => {
  const [row] = parse(line({ Text, Attachments: voice, _c3_voice_pending: ["V"] })).rows
  expect(row?.message.text).toBe(kept)
  expect(row?.message.attachments).toEqual([{ kind: "voice", fileId: "V", mime: "audio/ogg" }])
})

test("a finished voice note keeps its transcript and is marked as transcribed", () => {
  const [row] = parse(
    line({ Text: "[Transcribed voice]: hi", Attachments: voice, Timestamp: "0001-01-01T00:00:00Z" }),
  ).rows
  expect(row?.message).toMatchObject({
    text: "[Transcribed voice]: hi",
    sentAt: 7,
    attachments: [{ transcribed: true }],
  })
})

test.each(["2026-03-09 18:00:00Z", "2026-03-09T19:00:00+0100"])("the time %s is read", (Timestamp) => {
  expect(parse(line({ Timestamp })).rows[0]?.message.sentAt).toBe(Date.UTC(2026, 2, 9, 18))
})
