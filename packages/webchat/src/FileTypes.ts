// Which files a browser may show inline.
import { extname } from "node:path"
import type { ChatFile } from "./HistoryRepo.ts"

/** An allowlist, so no MIME library applies. None of these can hold a script, which SVG and PDF can. */
const SAFE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".mp3": "audio/mpeg",
  ".m4a": "audio/mp4",
  ".oga": "audio/ogg",
  ".ogg": "audio/ogg",
  ".wav": "audio/wav",
  ".mp4": "video/mp4",
  ".webm": "video/webm",
}

export const safeType = (name: string): string | undefined => SAFE_TYPES[extname(name).toLowerCase()]

export const shownAs = (name: string): ChatFile["shownAs"] =>
  (safeType(name)?.split("/")[0] ?? "file") as ChatFile["shownAs"]
