import { Api } from "grammy/web"
import { expect, onTestFinished, test } from "vitest"
import { HOUR, makeClock } from "./Clock.ts"
import { StandIn } from "./StandIn.ts"

const start = async () => {
  const clock = makeClock(Date.UTC(2026, 0, 1))
  const telegram = await StandIn.start({ clock })
  onTestFinished(() => telegram.close())
  const api = new Api(telegram.token, { apiRoot: telegram.url })
  const dm = telegram.dm(telegram.user("Operator"))
  /** A poll made late enough not to count as a repeat. */
  const poll = (params) => (clock.advance(3000), api.getUpdates(params))
  const waiting = () => telegram.until(() => telegram.updates.polling)
  return { telegram, clock, api, dm, poll, waiting }
}
const texts = (updates) => updates.map((update) => update.message?.text)
const failure = (promise) => promise.catch((error) => `${error.error_code} ${error.description}`)

test("only a higher offset confirms, and a wild one is ignored", async () => {
  const { dm, poll } = await start()
  for (const text of ["a", "b", "c", "d"]) dm.say(text)
  const [first] = await poll({ limit: 1 })
  expect(texts(await poll())).toEqual(["a", "b", "c", "d"])
  expect(texts(await poll({ offset: first.update_id + 1 }))).toEqual(["b", "c", "d"])
  expect(texts(await poll({ offset: first.update_id + 15 }))).toEqual(["b", "c", "d"])
  expect(texts(await poll({ offset: -1 }))).toEqual(["d"])
  expect(await poll({ offset: first.update_id + 14 })).toEqual([])
})

test("a long poll ends with a message, or after 50 s at most", async () => {
  const { clock, dm, poll, waiting } = await start()
  const empty = poll({ timeout: 500 })
  await waiting()
  clock.advance(50_000)
  expect(await empty).toEqual([])
  const woken = poll({ timeout: 30 })
  await waiting()
  dm.say("hello")
  expect(texts(await woken)).toEqual(["hello"])
})

test("a quickly repeated offset waits, and gets one update", async () => {
  const { api, dm, waiting } = await start()
  await api.getUpdates()
  const repeated = api.getUpdates()
  await waiting()
  dm.say("a")
  dm.say("b")
  expect(texts(await repeated)).toEqual(["a"])
})

test("the older poll gets the 409, late when it is a repeat; a webhook ends polling", async () => {
  const { telegram, clock, api, waiting } = await start()
  const first = failure(api.getUpdates({ timeout: 30 }))
  await waiting()
  const second = failure(api.getUpdates({ timeout: 30 }))
  expect(await first).toMatch(/^409 Conflict: terminated by other getUpdates request/)
  const third = failure(api.getUpdates({ timeout: 30 }))
  await telegram.until(() => telegram.calls.length === 3)
  await api.setWebhook("https://example.com/hook")
  expect(await third).toBe("409 Conflict: terminated by setWebhook request")
  expect(telegram.calls[1].status).toBeUndefined()
  clock.advance(3000)
  expect(await second).toMatch(/^409 /)
  expect(await failure(api.getUpdates())).toMatch(/while webhook is active/)
  await api.deleteWebhook()
  expect(await api.getWebhookInfo()).toMatchObject({ url: "" })
})

test("taps last 150 s, messages a day, and an idle week lowers the ids", async () => {
  const { clock, api, dm, poll } = await start()
  dm.say("old")
  const reply_markup = { inline_keyboard: [[{ text: "Allow", callback_data: "a" }]] }
  await api.sendMessage(dm.chatId, "card", { reply_markup })
  dm.tap("Allow", { twice: true })
  const [old, ...taps] = await poll()
  expect(taps.map((update) => update.callback_query.data)).toEqual(["a", "a"])
  clock.advance(150_000)
  expect(texts(await poll())).toEqual(["old"])
  clock.advance(7 * 24 * HOUR)
  dm.say("new")
  const updates = await poll({ offset: old.update_id + 3 })
  expect(texts(updates)).toEqual(["new"])
  expect(updates[0].update_id).toBeLessThan(old.update_id)
})

test("allowed_updates is remembered, and reactions need it", async () => {
  const { dm, poll } = await start()
  const message = dm.say("a")
  dm.react(message, "👍")
  expect(await poll({ allowed_updates: ["message_reaction"] })).toHaveLength(1)
  await poll()
  dm.say("never stored")
  dm.react(message, "👎")
  expect((await poll()).slice(1)).toMatchObject([
    { message_reaction: { old_reaction: [{ emoji: "👍" }], new_reaction: [{ emoji: "👎" }] } },
  ])
})

test("a revoked token ends the waiting poll, and the envelope has Telegram's codes", async () => {
  const { telegram, poll, waiting } = await start()
  const polling = failure(poll({ timeout: 30 }))
  await waiting()
  const old = telegram.token
  const token = telegram.revokeToken()
  expect(await polling).toBe("401 Unauthorized")
  const get = async (path) => {
    const response = await fetch(`${telegram.url}/bot${path}`)
    return [response.status, (await response.json()).description]
  }
  expect(await get(`${old}/getMe`)).toEqual([401, "Unauthorized"])
  expect(await get("nonsense/getMe")).toEqual([401, "Unauthorized: invalid token specified"])
  expect(await get(`${token}/GETME`)).toEqual([200, undefined])
  expect(await get(`${token}/getNothing`)).toEqual([404, "Not Found"])
})

test("faults strike for a count or until cleared, before or after the call takes effect", async () => {
  const { telegram, api, dm } = await start()
  dm.say("/start")
  const send = (text) => api.sendMessage(dm.chatId, text)
  for (const fault of ["lost-response", "dropped", "not-json"]) {
    telegram.fail("sendMessage", fault, { times: 1 })
    await expect(send(fault)).rejects.toThrow(/Network request/)
  }
  const limited = telegram.fail("*", { retryAfter: 7 })
  await expect(send("limited")).rejects.toMatchObject({ parameters: { retry_after: 7 } })
  expect(await failure(api.getMe())).toBe("429 Too Many Requests: retry after 7")
  limited.clear()
  await telegram.close()
  await expect(send("offline")).rejects.toThrow(/Network request/)
  await telegram.listen()
  expect(dm.botTexts).toEqual(["lost-response"])

  for (const stage of ["before", "after"]) {
    const hold = telegram.hold("sendMessage", stage)
    const sent = send(stage)
    await hold.reached()
    expect(dm.botTexts.includes(stage)).toBe(stage === "after")
    hold.release()
    expect(await sent).toMatchObject({ text: stage })
  }
})

test("a wait that times out prints the chat and the refused calls", async () => {
  const { api, dm } = await start()
  dm.say("anyone there?")
  await failure(api.sendMessage(dm.chatId, " "))
  await expect(dm.waitFor("yes", { timeoutMs: 1 })).rejects.toThrow(
    /waiting for yes.*anyone there\?.*refused sendMessage: Bad Request: text must be non-empty/s,
  )
})

test("a hung poll gets nothing, a slow call follows the clock, and ids restart once confirmed", async () => {
  const { telegram, clock, api, dm, poll } = await start()
  dm.say("first")
  const hang = telegram.fail("getUpdates", "hang", { times: 1 })
  const givingUp = new AbortController()
  const hung = api.getUpdates({}, givingUp.signal)
  await telegram.until(() => hang.calls.length === 1)
  const [first] = await poll()
  givingUp.abort()
  await expect(hung).rejects.toThrow(/Network request/)

  const delay = telegram.fail("sendMessage", { delayMs: 5000 })
  const slow = api.sendMessage(dm.chatId, "slow")
  await telegram.until(() => delay.calls.length === 1)
  expect(dm.botTexts).toEqual([])
  clock.advance(5000)
  await slow

  const restarted = telegram.restartUpdateIds(7)
  const next = poll({ offset: first.update_id + 1, timeout: 30 })
  await restarted
  dm.forward("second", "Someone")
  expect(await next).toMatchObject([{ update_id: 7, message: { forward_origin: { type: "hidden_user" } } }])
})
