import { expect, it } from "vitest"
import { isSecretFile } from "./SecretFiles.ts"

it.each([
  ".env",
  "api/.env.production",
  "deploy/prod.env",
  String.raw`C:\app\.ENV`,
  "tls/server.pem",
  "/home/a/.ssh/id_ed25519",
  "/home/a/.aws/credentials",
  ".npmrc",
  "config/secrets.yml",
])("knows that %s is secret", (path) => expect(isSecretFile(path)).toBe(true))

it.each([".env.example", "src/env.ts", ".environment", "id_rsa.pub", "src/secrets.ts", ".env/bin/activate"])(
  "knows that %s is not",
  (path) => expect(isSecretFile(path)).toBe(false),
)
