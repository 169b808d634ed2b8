// A push service on loopback, with the keys of the browsers that subscribe to it. It follows RFC 8291 and RFC 8292.
import {
  createDecipheriv,
  createECDH,
  createPublicKey,
  type ECDH,
  hkdfSync,
  randomBytes,
  verify,
} from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"

const derive = (key: Buffer, salt: Buffer, info: Buffer | string, length: number): Buffer =>
  Buffer.from(hkdfSync("sha256", key, salt, info, length))

const decrypt = (body: Buffer, browser: ECDH, auth: Buffer): unknown => {
  const [salt, sender, record] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)]
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), browser.getPublicKey(), sender])
  const secret = derive(browser.computeSecret(sender), auth, info, 32)
  const decipher = createDecipheriv(
    "aes-128-gcm",
    derive(secret, salt, "Content-Encoding: aes128gcm\0", 16),
    derive(secret, salt, "Content-Encoding: nonce\0", 12),
  ).setAuthTag(record.subarray(-16))
  const padded = Buffer.concat([decipher.update(record.subarray(0, -16)), decipher.final()])
  return JSON.parse(String(padded.subarray(0, padded.lastIndexOf(2))))
}

/** The public key that signed the request for this origin, if one did. */
const signerOf = (authorization: string, origin: string): string | undefined => {
  const [, header = "", claims = "", signature = "", key = ""] =
    /^vapid t=(.+)\.(.+)\.(.+), k=(.+)$/.exec(authorization) ?? []
  const point = Buffer.from(key, "base64url")
  const [x, y] = [point.subarray(1, 33).toString("base64url"), point.subarray(33).toString("base64url")]
  const signer = {
    key: createPublicKey({ key: { kty: "EC", crv: "P-256", x, y }, format: "jwk" }),
    dsaEncoding: "ieee-p1363",
  } as const
  const isSigned = verify(
    "sha256",
    Buffer.from(`${header}.${claims}`),
    signer,
    Buffer.from(signature, "base64url"),
  )
  return isSigned && JSON.parse(String(Buffer.from(claims, "base64url"))).aud === origin ? key : undefined
}

export const startPushService = async () => {
  const devices = new Map<string, (body: Buffer, authorization: string) => number>()
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      const status = devices.get(request.url ?? "")?.(body, request.headers.authorization ?? "") ?? 404
      response.writeHead(status).end()
    })
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    origin,
    close: () => server.close().closeAllConnections(),
    /** Each of `failures` is the status for one push. */
    device: () => {
      const [browser, auth, path] = [createECDH("prime256v1"), randomBytes(16), `/${devices.size}`]
      const keys = { p256dh: browser.generateKeys("base64url"), auth: auth.toString("base64url") }
      const device = {
        subscription: { endpoint: origin + path, keys },
        notices: [] as Array<unknown>,
        signers: new Set<string | undefined>(),
        failures: [] as Array<number>,
      }
      devices.set(path, (body, authorization) => {
        device.signers.add(signerOf(authorization, origin))
        const failure = device.failures.shift()
        if (!failure) device.notices.push(decrypt(body, browser, auth))
        return failure ?? 201
      })
      return device
    },
  }
}
