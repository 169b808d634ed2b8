// The folder of files that people sent. A file stays while a queued message names it.
import { safeName } from "@c3/util/FileNames"
import { writePrivate } from "@c3/util/Files"
import { sweep } from "@c3/util/Sweep"
import { Context, Duration, Effect, Layer } from "effect"
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { basename, extname, join } from "node:path"
import { Channels } from "../outbound/Channels.ts"
import { DownloadFailed } from "../ports/Channel.ts"
import { Attachment } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { downloadFolder, Paths } from "../runtime/Paths.ts"
import { Store } from "../store/Store.ts"
import { deleteOldAttachments, findAttachment } from "./AttachmentRepo.ts"
import { InboxRepo } from "./InboxRepo.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** The downloads are about to be swept. Name those that must stay. */
    readonly downloadsSweeping: { readonly keep: (path: string) => void }
  }
}

const RETENTION = { maxAge: Duration.days(30), maxBytes: 2 * 1024 ** 3, maxEntries: 5000 }

/** Hosts and speech services go by the extension, and many kinds of attachment come with no name. */
const EXTENSIONS: Record<string, string> = {
  "image/jpeg": ".jpg",
  "image/png": ".png",
  "image/webp": ".webp",
  "audio/ogg": ".ogg",
  "audio/mpeg": ".mp3",
  "audio/mp4": ".m4a",
  "audio/wav": ".wav",
  "audio/webm": ".webm",
  "video/mp4": ".mp4",
  "video/webm": ".webm",
  photo: ".jpg",
  sticker: ".webp",
  voice: ".ogg",
  video: ".mp4",
  video_note: ".mp4",
  animation: ".mp4",
}

const fileName = (channel: string, { kind, fileId, name, mime }: Attachment): string => {
  const safe = safeName(name ?? kind).replace(/\.oga$/i, ".ogg")
  const extension = extname(safe) ? "" : (EXTENSIONS[mime?.split(";")[0] ?? ""] ?? EXTENSIONS[kind] ?? "")
  return `${createHash("sha256").update(`${channel}:${fileId}`).digest("hex").slice(0, 12)}-${safe}${extension}`
}

const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const inbox = yield* InboxRepo
  const channels = yield* Channels
  const folder = downloadFolder(yield* Paths)

  const save = (channel: string, attachment: Attachment, bytes: Uint8Array) => {
    const path = join(folder, fileName(channel, attachment))
    return Effect.tryPromise({
      try: () => writePrivate(path, bytes).then(() => path),
      catch: (error) =>
        new DownloadFailed({
          retry: true,
          message: `c3 cannot write to ${folder}: ${(error as Error).message}`,
        }),
    })
  }

  const hooks = yield* Hooks
  yield* hooks.on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      const named = new Set((yield* inbox.attachedPaths).map((path) => basename(path)))
      yield* deleteOldAttachments(sql)
      yield* hooks.emit("downloadsSweeping", { keep: (path) => void named.add(basename(path)) })
      yield* sweep(folder, { ...RETENTION, inUse: (name) => named.has(name) })
    }),
  )

  return {
    /** For a channel that receives the bytes. They are on disk when it returns. */
    save,
    /** A file that was sent to this route, or drained into it. */
    find: (route: RouteId, fileId: string) => findAttachment(sql, route, fileId),
    /** One try. Returns the local path, at once if the file is already there. */
    fetch: Effect.fnUntraced(function* (routeChannel: string, attachment: Attachment) {
      const name = attachment.channel ?? routeChannel
      const path = attachment.path ?? join(folder, fileName(name, attachment))
      if (existsSync(path)) return path
      const channel = channels.of({ channel: name })
      if (!channel.download)
        return yield* new DownloadFailed({ retry: false, message: "The file is no longer kept." })
      return yield* save(name, attachment, yield* channel.download(attachment))
    }),
  }
})

export class Downloads extends Context.Tag("c3/core/Downloads")<
  Downloads,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Downloads, make)
}
