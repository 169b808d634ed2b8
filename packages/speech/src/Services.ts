// The providers' addresses and keys.
import { isPrivateInTransit } from "@c3/util/Urls"
import { Either, Redacted } from "effect"
import type { Variables } from "./Variables.ts"

/** A vendor's API, or a server of the user's own. */
export interface Service {
  /** The names of its variables. */
  readonly key?: string
  readonly url: string
  /** Absent for the user's own server, which needs an address and no key. */
  readonly hosted?: string
  /** Follows the address, unless that already ends in `/v1`. */
  readonly path?: string
  /** The header for the key. By default the key is a bearer token. */
  readonly header?: string
}

/** Each address variable means what it does in the vendor's SDK. */
const services = {
  openrouter: {
    key: "OPENROUTER_API_KEY",
    url: "OPENROUTER_BASE_URL",
    hosted: "https://openrouter.ai/api/v1",
  },
  soniox: { key: "SONIOX_API_KEY", url: "SONIOX_BASE_URL", hosted: "https://api.soniox.com", path: "/v1" },
  elevenlabs: {
    key: "ELEVENLABS_API_KEY",
    url: "ELEVENLABS_BASE_URL",
    hosted: "https://api.elevenlabs.io",
    path: "/v1",
    header: "xi-api-key",
  },
  sarvam: {
    key: "SARVAM_API_KEY",
    url: "SARVAM_BASE_URL",
    hosted: "https://api.sarvam.ai",
    header: "api-subscription-key",
  },
  openai: { key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL", hosted: "https://api.openai.com/v1" },
  groq: { key: "GROQ_API_KEY", url: "GROQ_BASE_URL", hosted: "https://api.groq.com", path: "/openai/v1" },
  local: { key: "LOCAL_STT_API_KEY", url: "LOCAL_STT_BASE_URL", path: "/v1" },
  whisperCpp: { url: "WHISPER_CPP_BASE_URL" },
} satisfies Record<string, Service>
export const SERVICES: Record<keyof typeof services, Service> = services

export interface Access {
  readonly base: string
  readonly key?: Redacted.Redacted | undefined
  readonly header?: string | undefined
}

/** The variable whose presence turns the service on. */
export const switchOf = ({ hosted, key, url }: Service): string => (hosted && key ? key : url)

/** How to call the service, or what is wrong with its variables. No problem quotes a value. */
export const accessTo = (
  service: Service,
  { get, secret }: Pick<Variables, "get" | "secret">,
): Either.Either<Access, string> => {
  const key = service.key ? secret(service.key) : undefined
  if (key && !/^[\w.~+/=:-]+$/.test(Redacted.value(key)))
    return Either.left(
      `${service.key} has a space, a quote or another character that no key has. Copy it again.`,
    )
  const address = get(service.url) ?? service.hosted ?? ""
  const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined
  if (!url || url.username || url.password || url.search)
    return Either.left(`${service.url} must start with https:// or http://, and have no password or query.`)
  if (service.hosted && !isPrivateInTransit(url))
    return Either.left(`${service.url} must use https://, unless it is on localhost, 127.0.0.1 or [::1].`)
  const root = url.origin + url.pathname.replace(/(\/inference|\/audio\/transcriptions)?\/*$/, "")
  const base = root.endsWith("/v1") ? root : root + (service.path ?? "")
  return Either.right({ base, key, header: service.header })
}
