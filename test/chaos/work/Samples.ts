// The secrets that the campaign plants, and the files that it sends around.
import { createHash } from "node:crypto"

export const SECRETS = {
  "a GitHub token": `ghp_${"wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"}`,
  "the runner's key": "runner-key-of-no-known-shape",
}

/** Long enough that a write can stop in the middle of it. */
export const contentOf = (name: string): string => `A line of ${name}\n`.repeat(800)

export const hashOf = (content: string | Uint8Array): string =>
  createHash("sha256").update(content).digest("hex").slice(0, 12)
