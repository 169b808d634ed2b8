// Decides which addresses c3 may push to. They come from a page, so only known services count.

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
