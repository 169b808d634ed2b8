// Reads what only a thread's record on disk tells. Its format is not promised, so finding nothing is normal.
import { readLines, sizeOf } from "@c3/util/LogReader"
import { Effect, Schedule, Schema } from "effect"
import { decoder } from "../../shared/Decoder.ts"

const TAIL_BYTES = 512 * 1024
/** Codex writes the record beside its work, so a call may be there only after a moment. */
const writingWait = Schedule.intersect(Schedule.exponential("20 millis"), Schedule.recurs(4))

const entry = <A, I>(payload: Schema.Schema<A, I>) => decoder(Schema.parseJson(Schema.Struct({ payload })))

/** The last entry near the end that holds `mark` and can be decoded. */
const findLast = Effect.fnUntraced(function* <A>(
  path: string | null | undefined,
  mark: string,
  decode: (line: string) => A | undefined,
): Effect.fn.Return<A | undefined> {
  let found: A | undefined
  if (path)
    yield* readLines(path, Math.max(0, sizeOf(path) - TAIL_BYTES), (line) =>
      Effect.sync(() => {
        if (line.includes(mark)) found = decode(line) ?? found
      }),
    )
  return found
})

const decodeCount = entry(
  Schema.Struct({
    type: Schema.Literal("token_count"),
    info: Schema.Struct({
      last_token_usage: Schema.Struct({ total_tokens: Schema.Number }),
      model_context_window: Schema.Positive,
    }),
  }),
)

/** How full the context was after the last request to the model. */
export const recordedContext = (path: string | null | undefined): Effect.Effect<number | undefined> =>
  findLast(path, '"token_count"', (line) => {
    const info = decodeCount(line)?.payload.info
    return info && Math.round((100 * info.last_token_usage.total_tokens) / info.model_context_window)
  })

const decodeCall = entry(
  Schema.Struct({
    type: Schema.Literal("function_call"),
    name: Schema.Literal("exec_command"),
    call_id: Schema.String,
    arguments: Schema.parseJson(
      Schema.Struct({
        sandbox_permissions: Schema.optional(Schema.NullOr(Schema.String)),
        justification: Schema.optional(Schema.NullOr(Schema.String)),
      }),
    ),
  }),
)

interface RecordedCall {
  readonly leaves: boolean
  readonly justification: string | undefined
}

/** Whether a shell call asked to leave the sandbox. Neither a hook's input nor a request for approval says so. */
export const recordedCall = (path: string | undefined, id: string): Effect.Effect<RecordedCall | undefined> =>
  findLast(path, id, (line) => {
    const call = decodeCall(line)?.payload
    if (call?.call_id !== id) return undefined
    const { sandbox_permissions: asked, justification } = call.arguments
    return { leaves: (asked ?? "use_default") !== "use_default", justification: justification ?? undefined }
  }).pipe(
    Effect.flatMap(Effect.fromNullable),
    Effect.retry(writingWait),
    Effect.orElseSucceed(() => undefined),
  )
