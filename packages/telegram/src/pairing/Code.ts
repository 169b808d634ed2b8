// Makes, shows and reads pairing codes.
import { randomInt } from "node:crypto"

/** Without 0, 1, I, L and O, which are easily misread. Eight of them make 8.5 × 10¹¹ codes. */
const ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"

export const newCode = (): string =>
  Array.from({ length: 8 }, () => ALPHABET[randomInt(ALPHABET.length)]).join("")

export const showCode = (code: string): string => `${code.slice(0, 4)}-${code.slice(4)}`

/** The code that a message holds, typed in any letter case and spacing, or sent by a link as `/start CODE`. */
export const readCode = (text: string): string | undefined => {
  if (text.length > 100) return undefined
  const code = text
    .normalize("NFKC")
    .replace(/^\s*\/(start|pair)(@\w+)?(?=\s|$)/i, "")
    .replace(/[\s\p{Pd}\p{Cf}"'`‘’“”.]/gu, "")
    .toUpperCase()
  return /^[A-Z\d]{8}$/.test(code) ? code : undefined
}

export const pairingLink = (kind: "dm" | "group", botName: string, code: string): string =>
  `https://t.me/${botName}?${kind === "dm" ? `start=${code}` : `startgroup=${code}&admin=manage_topics`}`
