// Finds the newest release, and downloads and verifies it.
import { VERSION } from "@c3/core/runtime/Version"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isPrivateInTransit } from "@c3/util/Urls"
import { Effect } from "effect"
import { createHash, createPublicKey, verify } from "node:crypto"

interface Source {
  readonly update_url?: string | undefined
  readonly update_public_key?: string | undefined
}

const MAX_LIST_BYTES = 1024 ** 2
const MAX_PACKAGE_BYTES = 100 * 1024 ** 2
const MAX_REDIRECTS = 5

/** Redirects are followed here, so that none leaves HTTPS. */
const download = (address: string, limit: number): Effect.Effect<Buffer, Refusal> =>
  Effect.tryPromise({
    try: async (signal) => {
      let url = new URL(address)
      for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
        if (!isPrivateInTransit(url)) throw new Error("releases come only over HTTPS")
        const response = await fetch(url, { signal, redirect: "manual" })
        const location = response.headers.get("location")
        if (response.ok) {
          const chunks: Array<Uint8Array> = []
          let size = 0
          for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
            if ((size += chunk.length) > limit) throw new Error(`it is over ${limit / 1024 ** 2} MB`)
            chunks.push(chunk)
          }
          return Buffer.concat(chunks)
        }
        await response.body?.cancel()
        if (!location) throw new Error(`HTTP ${response.status}`)
        url = new URL(location, url)
      }
      throw new Error("too many redirects")
    },
    catch: (error) => {
      const { message, cause } = error as Error & { cause?: { code?: string } }
      return refuse(
        `Cannot fetch ${address}: ${cause?.code ?? message}. Nothing was installed; check update_url.`,
      )
    },
  }).pipe(
    Effect.timeoutFail({
      duration: "5 minutes",
      onTimeout: () => refuse(`${address} did not answer in time. Try again.`),
    }),
  )

const checkSignature = Effect.fnUntraced(function* (list: Buffer, signature: Buffer, key: string) {
  const x = Buffer.from(key, "base64").toString("base64url")
  const publicKey = yield* Effect.try({
    try: () => createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } }),
    catch: () => refuse("update_public_key must be an Ed25519 public key: 32 bytes in base64."),
  })
  if (!verify(null, list, publicKey, Buffer.from(signature.toString(), "base64")))
    return yield* refuse(
      "SHA256SUMS is not signed by update_public_key, so nothing was installed. Tell whoever publishes it.",
    )
})

const compareVersions = (left: string, right: string): number =>
  left.localeCompare(right, "en", { numeric: true })

/** The newest release that SHA256SUMS lists, if it is newer than this one. Prereleases do not count. */
export const findNewer = Effect.fnUntraced(function* ({ update_url, update_public_key }: Source) {
  if (!update_url)
    return yield* refuse(
      "No release address is set. Put the address of a release's folder in the config as update_url.",
    )
  const base = update_url.replace(/\/+$/, "")
  const list = yield* download(`${base}/SHA256SUMS`, MAX_LIST_BYTES)
  if (update_public_key !== undefined)
    yield* checkSignature(list, yield* download(`${base}/SHA256SUMS.sig`, MAX_LIST_BYTES), update_public_key)
  const lines = list.toString().matchAll(/^([\da-f]{64}) [ *](c3-broker-(\d+\.\d+\.\d+)\.tgz)\r?$/gim)
  const newest = Array.from(lines, ([, sha256 = "", name, version = ""]) => ({
    version,
    url: `${base}/${name}`,
    sha256,
  }))
    .sort((left, right) => compareVersions(left.version, right.version))
    .at(-1)
  if (!newest)
    return yield* refuse(
      `${base}/SHA256SUMS lists no release of c3, so nothing was installed. Check update_url.`,
    )
  return compareVersions(newest.version, VERSION) > 0 ? newest : undefined
})

export const fetchPackage = Effect.fnUntraced(function* ({ url, sha256 }: { url: string; sha256: string }) {
  const bytes = yield* download(url, MAX_PACKAGE_BYTES)
  if (createHash("sha256").update(bytes).digest("hex") === sha256.toLowerCase()) return bytes
  return yield* refuse(
    `${url} does not match its checksum, so nothing was installed. Try again, or tell whoever publishes it.`,
  )
})
