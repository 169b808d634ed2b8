// Creates certificates. The library needs reflect-metadata to load first.
import "reflect-metadata"
import { DAY } from "@c3/util/Zone"
import { AsnConvert } from "@peculiar/asn1-schema"
import {
  GeneralName,
  GeneralSubtree,
  GeneralSubtrees,
  id_ce_nameConstraints,
  NameConstraints,
} from "@peculiar/asn1-x509"
import * as x509 from "@peculiar/x509"
import { isIP } from "node:net"
import { hostname } from "node:os"
import { LOOPBACK, TAILNET } from "../Origins.ts"

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" }

/** Both in PEM. */
interface Pair {
  readonly certificate: string
  readonly key: string
}

const newKeys = (): Promise<CryptoKeyPair> => crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"])

const keyText = async ({ privateKey }: CryptoKeyPair): Promise<string> =>
  `${x509.PemConverter.encode(await crypto.subtle.exportKey("pkcs8", privateKey), "PRIVATE KEY")}\n`

/** It starts a day early, for a device whose clock is behind. */
const validity = (now: number, days: number) => ({
  notBefore: new Date(now - DAY),
  notAfter: new Date(now + days * DAY),
})

const serversOnly = (): x509.Extension =>
  new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth])

/** Name constraints limit it to these names, loopback and the tailnet, so it cannot vouch for another site. */
export const makeAuthority = async (hosts: ReadonlyArray<string>, now: number): Promise<Pair> => {
  const keys = await newKeys()
  const permitted = [
    ...[...new Set(["localhost", ...hosts])].filter((host) => !isIP(host)).map((dNSName) => ({ dNSName })),
    ...[...LOOPBACK, ...TAILNET].map((iPAddress) => ({ iPAddress })),
  ].map((name) => new GeneralSubtree({ base: new GeneralName(name) }))
  const machine = hostname().replace(/[^\w.-]/g, "")
  const constraints = new NameConstraints({ permittedSubtrees: new GeneralSubtrees(permitted) })
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [`c3 web chat on ${machine.slice(0, 40)}`] }],
    keys,
    signingAlgorithm: ALGORITHM,
    ...validity(now, 3650),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      serversOnly(),
      new x509.Extension(id_ce_nameConstraints, true, AsnConvert.serialize(constraints)),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  })
  return { certificate: `${certificate.toString("pem")}\n`, key: await keyText(keys) }
}

/** Addresses were checked with the config, so only a name can fall outside the constraints. */
export const mayName = (authority: Pair, host: string): boolean => {
  const extension = new x509.X509Certificate(authority.certificate).getExtension(id_ce_nameConstraints)
  const permitted = extension && AsnConvert.parse(extension.value, NameConstraints).permittedSubtrees
  return isIP(host) !== 0 || !permitted || permitted.some(({ base }) => base.dNSName === host)
}

/** Returns a server's key and certificate as one PEM text. Apple's systems refuse one that lasts over 825 days. */
export const issue = async (authority: Pair, hosts: ReadonlyArray<string>, now: number): Promise<string> => {
  const keys = await newKeys()
  const issuer = new x509.X509Certificate(authority.certificate)
  const secret = x509.PemConverter.decodeFirst(authority.key)
  const certificate = await x509.X509CertificateGenerator.create({
    subject: "CN=c3 web chat",
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    signingKey: await crypto.subtle.importKey("pkcs8", secret, ALGORITHM, false, ["sign"]),
    signingAlgorithm: ALGORITHM,
    ...validity(now, 365),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      serversOnly(),
      new x509.SubjectAlternativeNameExtension(
        hosts.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? "ip" : "dns", value })),
      ),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
    ],
  })
  return `${await keyText(keys)}${certificate.toString("pem")}\n`
}
