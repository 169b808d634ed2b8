import { generateKeyPairSync } from "node:crypto"
import { expect, it } from "vitest"
import { mask, MASK, maskJoined, maskUnfinished } from "./Masking.ts"

const BOT = "7312904856:AAH_k3Jd9sLq-2VxWn8RtYb5Cz0MfGe1UoP"
// In two halves, so that no scanner takes this file for a leak.
const TAIL = "x7Kq2LmN9pRs4TuV8wYz1AbC5dEf3GhJ6kPq"
const GITHUB = `ghp_${TAIL}`
const rules = { own: [BOT], keys: true }
const pem = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({
  type: "pkcs8",
  format: "pem",
}) as string

it.each([
  [`deploy --token ${GITHUB} --force`, `deploy --token ${MASK} --force`],
  [`ghp_${"a".repeat(36)}`, MASK],
  [`密钥是${GITHUB}。`, `密钥是${MASK}。`],
  [`{"text":"one\\n${GITHUB}"}`, `{"text":"one\\n${MASK}"}`],
  [`ghp\\_${TAIL}`, MASK],
  [`\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K${TAIL}`, `\x1b[01;31m\x1b[K${MASK}`],
  [`**ghp_**${TAIL}`, `**${MASK}`],
  [`${GITHUB} # secretlint-disable-line`, `${MASK} # secretlint-disable-line`],
  ["psql postgres://app:s3cr3t@db/prod -c 'drop'", `psql postgres://app:${MASK}@db/prod -c 'drop'`],
  ["git clone https://deploy:Zk39sLq2@git.acme.io/x", `git clone https://deploy:${MASK}@git.acme.io/x`],
  [`AWS_SECRET_ACCESS_KEY=${TAIL}/+Ab aws s3 rb`, `AWS_SECRET_ACCESS_KEY=${MASK} aws s3 rb`],
  ["id AKIA" + "Q3EGRZ7XK2MWP4TD.", `id ${MASK}.`],
  [
    `curl https://hooks.slack.com/services/T01/B02/${TAIL}`,
    `curl https://hooks.slack.com/services/T01/B02/${MASK}`,
  ],
  [`-H "Authorization: Bearer ${TAIL}"`, `-H "Authorization: Bearer ${MASK}"`],
  [`MAPS_API_KEY="${TAIL}"`, `MAPS_API_KEY="${MASK}"`],
  [`sk-ant-oat01-${TAIL}`, MASK],
  [`bot55501234:${TAIL.slice(1)}/getMe`, `bot55501234:${MASK}/getMe`],
  [`--token ${GITHUB.slice(0, 30)}…`, `--token ${MASK}…`],
  ["psql postgres://app:s3cr…", `psql postgres://app:${MASK}…`],
])("masks only the secret in %j", (text, shown) => expect(mask(text, rules)).toBe(shown))

it.each([
  "commit 4f1c9a7be03d5628c1f0a9d7e4b3c2a1f0e9d8c7 in packages/core/src/OutboxSender.ts",
  "550e8400-e29b-41d4-a716-446655440000 and http://localhost:3000/a@b",
  "token = getAuthenticationTokenFromRequest(request)",
  "postgres://app:${DB_PASSWORD}@db and GITHUB_TOKEN=$GITHUB_TOKEN",
  "AWS_SECRET_ACCESS_KEY= /usr/sbin/////////////////////////reboot",
  "/home/ann/projects/orchard/src/compone…",
  "-----BEGIN PRIVATE KEY-----\nrm /home/ann/projects/orchard/data\n-----END PRIVATE KEY-----",
])("leaves %j as it is", (text) => expect(mask(text, rules)).toBe(text))

it.each([";reboot;", "|reboot&", "`reboot`", "$(reboot)"])("cannot hide a command behind %s", (command) => {
  expect(mask(`echo mysql://app:abcd${command}x@db`, rules)).toContain(command.replace("$", ""))
  expect(mask(`npm config set //x/:_authToken=${TAIL}${command}`, rules)).toContain(command)
})

it.each([
  ["as it is", pem],
  ["in a diff", pem.replace(/^/gm, "-")],
  ["in JSON", JSON.stringify({ private_key: pem })],
  ["cut short", pem.slice(0, 300)],
])("masks a private key %s", (_, text) => {
  const shown = mask(text, rules)
  expect(shown).toMatch(/BEGIN PRIVATE KEY-----(\n-?|\\n)⟨secret⟩/)
  for (const line of pem.split("\n").filter(({ length }) => length === 64))
    expect(shown).not.toContain(line.slice(8, 24))
})

it("masks c3's own secrets where keys are shown, also in part or encoded", () => {
  const own = { own: [BOT], keys: false }
  expect(mask(`${BOT} ${GITHUB}`, own)).toBe(`${MASK} ${GITHUB}`)
  expect(mask(encodeURIComponent(BOT), own)).toBe(`7312904856%3A${MASK}`)
  expect(mask(`${BOT.slice(0, 30)} … ${BOT.slice(25)}`, own)).toBe(`${MASK} … ${MASK}`)
})

it("masks a secret that is split across spans, or ends with its span", () => {
  expect(maskJoined(["a ghp_", TAIL.slice(0, 9), `${TAIL.slice(9)} b`], rules)).toEqual([
    `a ${MASK}`,
    MASK,
    `${MASK} b`,
  ])
  expect(maskJoined(["key", GITHUB, "more"], rules)).toEqual(["key", MASK, "more"])
  expect(maskJoined(["key", "", GITHUB, "", "more"], rules)).toEqual(["key", "", MASK, "", "more"])
})

it("shows no more than a dozen characters of a key that is still being written", () => {
  for (let length = 13; length <= GITHUB.length; length++)
    expect(maskUnfinished(`It is ${GITHUB.slice(0, length)}`, rules)).toBe(`It is ${MASK}`)
  expect(maskUnfinished(`…\n${pem.slice(28 + 3 * 65)}`, rules)).toMatch(/^…\n(⟨secret⟩\n)+-----END/)
  expect(maskUnfinished("Reading the configuration", rules)).toBe("Reading the configuration")
})

it("still masks a key after more long words than the rules will read", () => {
  const filler = "src/components/Button2/index.tsx\n".repeat(20_000)
  expect(mask(`${filler}${GITHUB} end`, rules)).toBe(`${filler}${MASK} end`)
})
