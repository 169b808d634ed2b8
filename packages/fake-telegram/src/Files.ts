import type { Upload } from "./Call.ts"

export type FileKind = "document" | "photo" | "video" | "audio" | "voice" | "animation"

export interface StoredFile extends Upload {
  readonly id: string
  readonly kind: FileKind
  /** A test may claim a size without holding that many bytes. */
  readonly size: number
  readonly mimeType: string
}

export const MEGABYTE = 2 ** 20

const DEFAULT_TYPES: Record<FileKind, string> = {
  document: "application/octet-stream",
  photo: "image/jpeg",
  video: "video/mp4",
  audio: "audio/mpeg",
  voice: "audio/ogg",
  animation: "video/mp4",
}

export class Files {
  readonly byId = new Map<string, StoredFile>()
  /** Download paths that `getFile` has handed out. */
  readonly links = new Map<string, { readonly file: StoredFile; readonly expires: number }>()

  add(kind: FileKind, upload: Upload & { readonly size?: number; readonly mimeType?: string }): StoredFile {
    const id = `file_${this.byId.size + 1}`
    const file = { id, kind, size: upload.bytes.length, mimeType: DEFAULT_TYPES[kind], ...upload }
    this.byId.set(id, file)
    return file
  }
}

export const identify = (file: StoredFile): object => ({
  file_id: file.id,
  file_unique_id: `unique_${file.id}`,
  file_size: file.size,
})

/** The fields of a message that carries this file. Sizes in pixels and seconds are made up. */
export const fileFields = (file: StoredFile): object => {
  const typed = { ...identify(file), mime_type: file.mimeType }
  const named = { ...typed, file_name: file.name }
  const moving = { ...named, width: 640, height: 480, duration: 1 }
  return {
    document: { document: named },
    photo: { photo: [{ ...identify(file), width: 640, height: 480 }] },
    video: { video: moving },
    audio: { audio: { ...named, duration: 1 } },
    voice: { voice: { ...typed, duration: 1 } },
    animation: { animation: moving, document: named },
  }[file.kind]
}
