// Files whose whole content is secret, known by their names.
import { count } from "../Text.ts"

/** Checked into repositories on purpose, with no real values. */
const SAMPLE = /[._-](example|sample|template|dist|defaults?|schema)(\.|$)/

const SECRET_NAMES = [
  /^\.env(rc)?([._-].*)?$/,
  /\.env$/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)/,
  /^[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|dev\.vars)$/,
  /^\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$/,
]
const SECRET_PLACES = /(^|\/)\.(aws\/credentials|docker\/config\.json|kube\/config|config\/gh\/hosts\.yml)$/

/** True for `.env`, `server.pem` and the like, and false for `.env.example`. */
export const isSecretFile = (path: string): boolean => {
  const end = path.slice(-300).toLowerCase().replaceAll("\\", "/")
  const name = end.slice(end.lastIndexOf("/") + 1)
  return SECRET_PLACES.test(end) || (!SAMPLE.test(name) && SECRET_NAMES.some((pattern) => pattern.test(name)))
}

/** Stands in for a secret file's content, after its path. */
export const hiddenLines = (lines: number): string => `[${count(lines, "line")} hidden: a secret file]`
