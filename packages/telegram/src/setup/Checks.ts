import { loadConfig } from "@c3/core/runtime/Config"
import { failure, type Finding, ok, warning } from "@c3/core/runtime/Finding"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { webSection } from "@c3/webchat/Settings"
import { Effect, Either } from "effect"
import { apiUrls, type Call, makeCall } from "../BotClient.ts"
import { classify, SECOND_POLLER, WEBHOOK_SET } from "../Failures.ts"
import type { Group, Settings } from "../Settings.ts"
import { groupFault } from "./GroupRights.ts"

/** Long enough for a rival that this poll has just evicted to come back and evict it. */
const RIVAL_WAIT_SECONDS = 3

const checkGroup = (call: Call, user_id: number, { name, chat, paired }: Group): Effect.Effect<Finding> => {
  const check = `Group ${name}`
  if (!paired) return Effect.succeed(warning(check, "It is not paired, so it is ignored. Run: c3 pair group"))
  return Effect.all([
    call((api, signal) => api.getChatMember({ chat_id: chat, user_id }, signal)),
    call((api, signal) => api.getChat({ chat_id: chat }, signal)),
  ]).pipe(
    Effect.match({
      onFailure: (refusal) => failure(check, classify(refusal).message),
      onSuccess: ([member, { is_forum: hasTopics = false }]) => {
        const isAdmin = member.status === "administrator"
        const fault = groupFault({
          name,
          chat,
          isAdmin,
          hasTopics,
          managesTopics: isAdmin && member.can_manage_topics === true,
        })
        return fault
          ? failure(check, fault)
          : ok(check, hasTopics ? "the bot is an admin and can create topics" : "the bot is an admin")
      },
    }),
  )
}

/** With no offset, this poll confirms nothing. */
const hasRival = (call: Call): Effect.Effect<boolean> =>
  Effect.match(
    call((api, signal) => api.getUpdates({ timeout: RIVAL_WAIT_SECONDS, limit: 1 }, signal)),
    {
      onSuccess: () => false,
      onFailure: ({ code }) => code === 409,
    },
  )

const hasWebChat = Effect.flatMap(Paths, (paths) => loadConfig(configFile(paths), [])).pipe(
  Effect.flatMap(webSection),
  Effect.match({ onSuccess: Boolean, onFailure: () => false }),
)

/** `brokerProblems` is undefined when no broker runs. Only then may the doctor poll. */
export const checkTelegram = Effect.fnUntraced(function* (
  settings: Settings,
  brokerProblems: ReadonlyArray<string> | undefined,
): Effect.fn.Return<ReadonlyArray<Finding>, never, Paths> {
  if (!settings.enabled) return [ok("Telegram", "switched off in the config")]
  if (!settings.token && (yield* hasWebChat)) return [ok("Telegram", "not set up; the web chat is in use")]
  if (!settings.token) return [failure("Token", "There is no bot token. Run: c3 setup")]
  const urls = apiUrls(settings, process.env.C3_TELEGRAM_API_URL)
  if (Either.isLeft(urls)) return [failure("Token", urls.left)]
  const { token } = settings
  const signedIn = yield* Effect.either(
    Effect.firstSuccessOf(
      urls.right.map((url) => {
        const call = makeCall(token, [url])
        return Effect.map(
          call((api, signal) => api.getMe(signal), "10 seconds"),
          (me) => ({ call, me }),
        )
      }),
    ),
  )
  if (Either.isLeft(signedIn)) return [failure("Token", classify(signedIn.left).message)]
  const { call, me } = signedIn.right
  const webhook = yield* Effect.match(
    call((api, signal) => api.getWebhookInfo(signal)),
    {
      onSuccess: ({ url }) => (url ? failure("Webhook", WEBHOOK_SET) : ok("Webhook", "none is set")),
      onFailure: (refusal) => failure("Webhook", classify(refusal).message),
    },
  )
  const rival = webhook.level === "ok" && (brokerProblems?.includes(SECOND_POLLER) ?? (yield* hasRival(call)))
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
