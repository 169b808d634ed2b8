// What `c3 doctor` checks of the bot and its groups.
import { allFeatures } from "@c3/core/runtime/Feature"
import { type Examined, failure, ok, warning } from "@c3/core/runtime/Finding"
import { Effect, Either } from "effect"
import { apiUrls, type Call, type CallFailed, makeCall, method } from "../BotClient.ts"
import { classify, RIVAL_CODE, SECOND_POLLER, WEBHOOK_SET } from "../Failures.ts"
import { type Group, telegramSection } from "../Settings.ts"
import { groupFault } from "./GroupRights.ts"

/** Long enough for a rival that this poll has just evicted to come back and evict it. */
const RIVAL_WAIT_SECONDS = 3

const failed = (check: string) => (error: CallFailed) => failure(check, classify(error).message)

const checkGroup = Effect.fnUntraced(
  function* (call: Call, user_id: number, { name, chat, paired }: Group) {
    const check = `Group ${name}`
    if (!paired) return warning(check, "It is not paired, so it is ignored. Run: c3 pair group")
    const member = yield* call(method("getChatMember", { chat_id: chat, user_id }))
    const hasTopics = !!(yield* call(method("getChat", { chat_id: chat }))).is_forum
    const isAdmin = member.status === "administrator"
    const managesTopics = isAdmin && member.can_manage_topics === true
    const fault = groupFault({ name, chat, isAdmin, hasTopics, managesTopics })
    if (fault) return failure(check, fault)
    return ok(check, hasTopics ? "the bot is an admin and can create topics" : "the bot is an admin")
  },
  (checking, _call, _id, { name }) => Effect.merge(Effect.mapError(checking, failed(`Group ${name}`))),
)

/** With no offset, this poll confirms nothing. */
const hasRival = (call: Call): Effect.Effect<boolean> =>
  call(method("getUpdates", { timeout: RIVAL_WAIT_SECONDS, limit: 1 })).pipe(
    Effect.match({ onSuccess: () => false, onFailure: ({ code }) => code === 409 }),
  )

/** The doctor may poll only when no broker runs. */
export const checkTelegram = Effect.fnUntraced(function* ({ config, problemCodes }: Examined) {
  const settings = Either.getOrThrow(telegramSection(config))
  const { token } = settings
  if (!settings.enabled) return [ok("Telegram", "switched off in the config")]
  if (!token) {
    const other = (yield* allFeatures).find(
      ({ setup: { channel } }) => !channel?.isDefault && channel?.isSetUp(config),
    )
    return other
      ? [ok("Telegram", `not set up; ${other.title.toLowerCase()} is in use`)]
      : [failure("Token", "There is no bot token. Run: c3 setup")]
  }
  const urls = apiUrls(settings, process.env.C3_TELEGRAM_API_URL)
  if (Either.isLeft(urls)) return [failure("Token", urls.left)]
  const signIn = (call: Call) =>
    call((api, signal) => api.getMe(signal), "10 seconds").pipe(Effect.map((me) => ({ call, me })))
  const signedIn = yield* Effect.either(
    Effect.firstSuccessOf(urls.right.map((url) => signIn(makeCall(token, [url])))),
  )
  if (Either.isLeft(signedIn)) return [failed("Token")(signedIn.left)]
  const { call, me } = signedIn.right
  const webhook = Either.match(yield* Effect.either(call((api, signal) => api.getWebhookInfo(signal))), {
    onRight: ({ url }) => (url ? failure("Webhook", WEBHOOK_SET) : ok("Webhook", "none is set")),
    onLeft: failed("Webhook"),
  })
  const rival = webhook.level === "ok" && (problemCodes?.includes(RIVAL_CODE) ?? (yield* hasRival(call)))
  return [
    ok("Token", `@${me.username}`),
    webhook,
    rival ? failure("Rival pollers", SECOND_POLLER) : ok("Rival pollers", "none seen"),
    ...(settings.operators.length === 0
      ? [failure("Operator", "Nobody is paired, so every message is ignored. Run: c3 pair dm")]
      : []),
    ...(yield* Effect.forEach(settings.groups, (group) => checkGroup(call, me.id, group))),
  ]
})
