import { Either, Redacted } from "effect"
import { expect, it } from "vitest"
import { telegramSection } from "./Settings.ts"

const withKeys = (telegram, rest = {}) => telegramSection({ channels: { telegram }, ...rest })

it("reads the Go C3's file, with ids typed as text, and makes no guest an operator", () => {
  const settings = Either.getOrThrow(
    withKeys(
      {
        bot_token: " 700100:EXAMPLE\r\n",
        api_base_url: "https://bots.example/api/",
        api_base_urls: null,
        dm_chat_id: 0,
        master_user_id: "6",
        default_group: "home",
        groups: { home: { chat_id: "−1001", title: "Workshop" }, old: { chat_id: -3 } },
        topics: [{ chat_id: -1001, topic_id: 31, name: "orchard", group: "home" }],
        stt_prefix: "unused",
      },
      {
        allowlist: { users: [5, " 6 "], groups: [-1001, -2], guests: [7] },
        mappings: { "/srv/orchard": { channel: "telegram" } },
      },
    ),
  )
  expect(Redacted.value(settings.token)).toBe("700100:EXAMPLE")
  expect(JSON.stringify(settings)).not.toContain("EXAMPLE")
  expect(settings).toMatchObject({
    apiUrls: ["https://bots.example/api"],
    operators: [6, 5],
    debounceMs: 0,
    topics: [{ chat: -1001, thread: 31, name: "orchard" }],
    groups: [
      { name: "home", chat: -1001, paired: true, open: false, isDefault: true },
      { name: "old", paired: false },
      { name: "group-2", paired: true },
    ],
  })
})

it.each([
  [{ bot_token: "my SECRET" }, {}, /^channels.telegram.bot_token: expected a token from @BotFather/],
  [{ api_base_url: "http://SECRET.example" }, {}, /^channels.telegram.api_base_url: expected an https/],
  [{ api_base_url: "http://127.0.0.1.example" }, {}, /api_base_url: expected an https/],
  [{ groups: { home: { chat_id: "@home" } } }, {}, /groups.home.chat_id: expected a Telegram id/],
  [{ groups: { home: { chat_id: -1, open: "false" } } }, {}, /groups.home.open: expected true or false/],
  [{ debounce_ms: -1 }, {}, /debounce_ms: expected a number of milliseconds/],
  [{ default_group: "toString" }, {}, /default_group: "toString" is not a name/],
  [{ topics: [{ chat_id: -1, topic_id: 2, name: "a", group: "b" }] }, {}, /"a" is in group "b"/],
  [{}, { mappings: { "/a": { channel: "irc" } } }, /names the channel "irc"/],
  [{}, { allowlist: { users: [1.5] } }, /^allowlist.users.0: expected a Telegram id/],
])("refuses %j %j, naming the key", (keys, rest, expected) => {
  const problem = Either.getOrThrow(Either.flip(withKeys(keys, rest)))
  expect(problem).toMatch(expected)
  expect(problem).not.toContain("SECRET")
})

it.each([{}, null])("accepts a mapping to another channel that the file has as %j", (web) => {
  const file = { channels: { web }, mappings: { "/a": { channel: "web" } } }
  expect(Either.getOrThrow(telegramSection(file))).toMatchObject({ enabled: true, token: undefined })
})
