// Short digests, for versions and keys.
import { hash } from "node:crypto"

/** The start of the text's SHA-256, in hex. It tells two texts apart, and guards nothing. */
export const shortHash = (text: string, length = 8): string => hash("sha256", text).slice(0, length)
