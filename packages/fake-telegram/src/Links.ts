/** Why Telegram would not take this as a link's target, if it would not. */
export const linkProblem = (url: string): string | undefined => {
  if (/^(?:tg|ton|tonsite):/i.test(url)) return undefined
  const [, scheme = "http", authority = ""] = /^(?:([a-z][\w+.-]*):\/\/)?([^/?#]*)/i.exec(url) ?? []
  if (!/^https?$/i.test(scheme)) return "Unsupported URL protocol"
  if (authority === "" || authority === ".") return "URL host is empty"
  const host = URL.parse(`http://${authority}`)?.hostname ?? ""
  return /\w\.|^\[/.test(host) ? undefined : "Wrong HTTP URL"
}
