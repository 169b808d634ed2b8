import type {
  BotCommand,
  BotCommandScope,
  InlineKeyboardMarkup,
  MessageEntity,
  ReactionType,
  ReplyParameters,
} from "grammy/types"
import type { IncomingMessage } from "node:http"
import { buffer } from "node:stream/consumers"
import { badRequest } from "./ApiError.ts"

export interface Captioned {
  readonly caption?: string
  readonly caption_entities?: ReadonlyArray<MessageEntity>
  readonly parse_mode?: string
}

/** The parameters the stand-in reads. Others are kept for the call log. */
export interface Params extends Captioned {
  readonly [name: string]: unknown
  readonly chat_id?: number | string
  readonly message_id?: number
  readonly message_thread_id?: number
  readonly text?: string
  readonly entities?: ReadonlyArray<MessageEntity>
  readonly reply_markup?: Partial<InlineKeyboardMarkup>
  readonly reply_parameters?: ReplyParameters
  readonly disable_notification?: boolean
  readonly reaction?: ReadonlyArray<ReactionType>
  readonly offset?: number
  readonly limit?: number
  readonly timeout?: number
  readonly allowed_updates?: ReadonlyArray<string>
  readonly name?: string
  readonly url?: string
  readonly action?: string
  readonly file_id?: string
  readonly callback_query_id?: string
  readonly commands?: ReadonlyArray<BotCommand>
  readonly scope?: BotCommandScope
  readonly media?: ReadonlyArray<Captioned & { readonly type: string; readonly media: string }>
  readonly question?: string
  readonly options?: ReadonlyArray<{ readonly text: string }>
}

export interface Upload {
  readonly name: string
  readonly bytes: Buffer
}

/** One request, as the call log keeps it. A file download has the method `download`. */
export interface Call {
  readonly method: string
  readonly params: Params
  readonly uploads: ReadonlyMap<string, Upload>
  readonly at: number
  /** Unset until the stand-in has accepted (200) or refused the call. */
  status?: number
  error?: string
}

export type Method = (call: Call, hungUp: AbortSignal) => unknown

const TEXT_PARAMS = new Set(["text", "caption", "question", "name", "callback_query_id", "file_id"])
const NO_UPLOADS: ReadonlyMap<string, Upload> = new Map()

const fromField = (name: string, value: string): unknown =>
  !TEXT_PARAMS.has(name) && /^(?:-?\d+$|true$|false$|[[{])/.test(value) ? JSON.parse(value) : value

/** grammY leaves out the spaces and quotes in part headers that Node's form parser insists on. */
const withStandardHeaders = (body: Buffer): Buffer<ArrayBuffer> =>
  Buffer.from(
    body
      .toString("latin1")
      .replace(
        /(?<=--\w+\r\n)content-disposition:form-data;name=("[^"]*")(?:;filename=([^\r]*))?/g,
        (_, name: string, file?: string) =>
          `Content-Disposition: form-data; name=${name}` +
          (file === undefined ? "" : `; filename="${file.replace(/^"(.*)"$/, "$1").replaceAll('"', "%22")}"`),
      ),
    "latin1",
  )

export const readBody = async (
  request: IncomingMessage,
  query: string,
): Promise<Pick<Call, "params" | "uploads">> => {
  const body = await buffer(request)
  const type = request.headers["content-type"] ?? ""
  try {
    if (type.startsWith("application/json"))
      return { params: body.length > 0 ? JSON.parse(body.toString()) : {}, uploads: NO_UPLOADS }
    const fields =
      body.length > 0
        ? await new Response(withStandardHeaders(body), { headers: { "content-type": type } }).formData()
        : new URLSearchParams(query)
    const params: Record<string, unknown> = {}
    const uploads = new Map<string, Upload>()
    for (const [name, value] of fields)
      if (typeof value === "string") params[name] = fromField(name, value)
      else uploads.set(name, { name: value.name, bytes: Buffer.from(await value.arrayBuffer()) })
    return { params, uploads }
  } catch (cause) {
    throw badRequest(`can't parse the request body: ${String(cause)}`)
  }
}
