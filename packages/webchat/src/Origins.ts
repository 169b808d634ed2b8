// Where the web chat may listen, and the origins that it answers to.
import { Either } from "effect"
import { BlockList, isIP } from "node:net"
import { DEFAULT_LISTEN, type Settings } from "./Settings.ts"

export const LOOPBACK = ["127.0.0.0/8", "::1/128"]
export const TAILNET = ["100.64.0.0/10", "fd7a:115c:a1e0::/48"]

const family = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4")

const isWithin = (ranges: ReadonlyArray<string>, host: string): boolean => {
  const list = new BlockList()
  for (const [address = "", bits] of ranges.map((range) => range.split("/")))
    list.addSubnet(address, Number(bits), family(address))
  return isIP(host) !== 0 && list.check(host, family(host))
}

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")

interface ListenPlan {
  readonly address: string
  readonly host: string
  readonly port: number
  readonly tls: boolean
  readonly publicUrl: URL | undefined
}

/** Where to listen, or why c3 will not. */
export const planListening = ({ tls, ...settings }: Settings): Either.Either<ListenPlan, string> => {
  const listen = settings.listen.trim() || DEFAULT_LISTEN
  const given = settings.public_url?.trim()
  const [, name, digits] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(listen.toLowerCase()) ?? []
  if (name === undefined || Number(digits) > 65_535)
    return Either.left(`channels.web.listen must be an address and a port, such as ${DEFAULT_LISTEN}.`)
  const host = name === "localhost" ? "127.0.0.1" : name
  if (!isWithin([...LOOPBACK, ...TAILNET], host))
    return Either.left(
      `channels.web.listen must be a loopback or Tailscale address, and ${listen} is neither. Use ${DEFAULT_LISTEN}, or what \`tailscale ip -4\` prints.`,
    )
  if (!tls && !isWithin(LOOPBACK, host))
    return Either.left(
      `c3 will not listen unencrypted on ${host}. Set channels.web.tls to true, or listen on loopback behind Tailscale Serve.`,
    )
  const publicUrl = given && URL.canParse(given) ? new URL(given) : undefined
  if (given && !(publicUrl?.protocol === "https:" && publicUrl.href === `${publicUrl.origin}/`))
    return Either.left("channels.web.public_url must be an https:// address with no path.")
  if (tls && publicUrl && isIP(hostOf(publicUrl)) && !isWithin([...LOOPBACK, ...TAILNET], hostOf(publicUrl)))
    return Either.left("channels.web.public_url must have a name, or a loopback or Tailscale address.")
  return Either.right({ address: listen, host, port: Number(digits), tls, publicUrl })
}

/** Every origin that the app may be opened at. Links use the first. */
export const originsOf = ({ host, tls, publicUrl }: ListenPlan, port: number): ReadonlyArray<URL> => [
  ...(publicUrl ? [publicUrl] : []),
  ...[isIP(host) === 6 ? `[${host}]` : host, ...(isWithin(LOOPBACK, host) ? ["localhost"] : [])].map(
    (name) => new URL(`${tls ? "https" : "http"}://${name}:${port}`),
  ),
]

export const isLocalOnly = (origin: URL): boolean => isWithin(LOOPBACK, hostOf(origin))
