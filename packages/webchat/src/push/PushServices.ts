// Decides which addresses c3 may push to. They come from a page, so only known services count.
import { Either } from "effect"
import { isLocalOnly, originsOf, planListening } from "../Origins.ts"
import type { Settings } from "../Settings.ts"

const KNOWN_HOST =
  /^(?:fcm\.googleapis\.com|jmt17\.google\.com|[\w.-]+\.(?:push\.apple\.com|push\.services\.mozilla\.com|notify\.windows\.com))$/

/** `others` are the origins that the config adds. */
export const isPushService = (endpoint: string, others: ReadonlyArray<string> = []): boolean => {
  if (!URL.canParse(endpoint)) return false
  const { protocol, host, origin, username, password } = new URL(endpoint)
  if (username || password || !/^https?:$/.test(protocol)) return false
  return (
    (protocol === "https:" && KNOWN_HOST.test(host)) ||
    others.some((other) => URL.canParse(other) && new URL(other).origin === origin)
  )
}

const NO_CONTACT = "mailto:c3@example.com"

/** Services want a contact: an https or a mailto address. Apple's refuses a local one. */
export const contactOf = (settings: Settings | undefined): string => {
  const plan = settings && Either.getOrUndefined(planListening(settings))
  const own = (plan ? originsOf(plan, plan.port) : []).find(
    (url) => url.protocol === "https:" && url.hostname !== "localhost" && !isLocalOnly(url),
  )
  return own?.origin ?? NO_CONTACT
}
