// Tells a recording's format, and names it for upload.
import { extname } from "node:path"

/** The formats that providers take, by the extension they expect. The first media type is the one sent. */
const FORMATS = {
  ogg: ["audio/ogg", "audio/opus", ".oga", ".opus"],
  mp3: ["audio/mpeg", "audio/mp3", ".mpga"],
  m4a: ["audio/mp4", "audio/x-m4a", "audio/m4a"],
  wav: ["audio/wav", "audio/x-wav", "audio/wave"],
  flac: ["audio/flac", "audio/x-flac"],
  webm: ["audio/webm", "video/webm"],
  mp4: ["video/mp4"],
}

export type Format = keyof typeof FORMATS

/** Audio on this machine, with what its channel said about it. */
export interface Recording {
  readonly path: string
  readonly mime?: string | undefined
  readonly seconds?: number | undefined
}

export const formatOf = ({ path, mime }: Recording): Format | undefined => {
  const find = (label: string | undefined): Format | undefined =>
    (Object.keys(FORMATS) as Array<Format>).find(
      (format) => label === `.${format}` || FORMATS[format].includes(label ?? ""),
    )
  return find(mime?.split(";")[0]?.trim().toLowerCase()) ?? find(extname(path).toLowerCase())
}

/** Providers go by the name, and several refuse Telegram's `.oga`. The sender's file name is not sent. */
export const asUpload = (bytes: Uint8Array<ArrayBuffer>, format: Format): File =>
  new File([bytes], `audio.${format}`, { type: FORMATS[format][0] as string })
