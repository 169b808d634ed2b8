// Loads the server's certificate and its authority, and creates or renews them when needed.
import { Paths } from "@c3/core/runtime/Paths"
import { readText, writeText } from "@c3/util/JsonFile"
import { refuse } from "@c3/util/Refusal"
import { Clock, Duration, Effect } from "effect"
import { createPrivateKey, X509Certificate } from "node:crypto"
import { isIP } from "node:net"
import { join } from "node:path"

const RENEW_BEFORE = Duration.toMillis("30 days")

const renewalOf = (certificate: X509Certificate): number => Date.parse(certificate.validTo) - RENEW_BEFORE

/** Undefined unless the certificate is whole and the key is its own. */
const readPair = (certificate = "", key = ""): X509Certificate | undefined => {
  try {
    const parsed = new X509Certificate(certificate)
    return parsed.checkPrivateKey(createPrivateKey(key)) ? parsed : undefined
  } catch {
    return undefined
  }
}

/** Returns the server's key and certificate for these hosts. The certificate library loads only to make one. */
export const loadIdentity = Effect.fnUntraced(function* (hosts: ReadonlyArray<string>) {
  const folder = join((yield* Paths).state, "web")
  const path = join(folder, "ca.crt")
  const keyPath = join(folder, "ca.key")
  const serverPath = join(folder, "server.pem")
  const startAgain = `Delete ca.crt and ca.key in ${folder}, then trust the new authority on each device: c3 web ca`
  const now = yield* Clock.currentTimeMillis
  const issuing = Effect.promise(() => import("./Issuing.ts"))

  let [certificate, key] = [yield* readText(path), yield* readText(keyPath)]
  // Devices trust the authority, so a damaged one is never replaced unasked.
  if (certificate === undefined && key === undefined) {
    const { makeAuthority } = yield* issuing
    ;({ certificate, key } = yield* Effect.promise(() => makeAuthority(hosts, now)))
    yield* Effect.zipRight(writeText(keyPath, key), writeText(path, certificate))
  }
  const authority = readPair(certificate, key)
  if (!authority || !certificate || !key || renewalOf(authority) < now)
    return yield* refuse(`The web chat's certificate authority is damaged or has expired. ${startAgain}`)

  let pem = yield* readText(serverPath)
  const kept = readPair(pem, pem)
  const fits =
    kept?.verify(authority.publicKey) &&
    renewalOf(kept) > now &&
    hosts.every((host) => (isIP(host) ? kept.checkIP(host) : kept.checkHost(host)))
  if (!pem || !fits) {
    const { mayName, issue } = yield* issuing
    const pair = { certificate, key }
    const uncovered = hosts.find((host) => !mayName(pair, host))
    if (uncovered)
      return yield* refuse(
        `The web chat's certificate authority was not made for ${uncovered}. ${startAgain}`,
      )
    pem = yield* Effect.promise(() => issue(pair, hosts, now))
    yield* writeText(serverPath, pem)
  }
  return {
    pem,
    renewAt: renewalOf(new X509Certificate(pem)),
    authority: { path, fingerprint: authority.fingerprint256 },
  }
})
