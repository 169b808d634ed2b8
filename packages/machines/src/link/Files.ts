// Sends a file over the link in pieces, so that other calls pass it.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Option, Stream } from "effect"
import { createReadStream } from "node:fs"

const PIECE = 256 * 1024
/** The most that Telegram takes from a bot. */
export const MAX_FILE_BYTES = 50 * 1024 ** 2

export const piecesOf = (source: string | Uint8Array): Stream.Stream<Uint8Array, Refusal> =>
  typeof source === "string"
    ? Stream.suspend(() =>
        Stream.fromAsyncIterable<Uint8Array, Refusal>(
          createReadStream(source, { highWaterMark: PIECE }),
          (error) => refuse(`c3 cannot read the file: ${(error as Error).message}`),
        ),
      )
    : Stream.unfold(0, (at) =>
        at < source.length
          ? Option.some([source.subarray(at, at + PIECE), at + PIECE] as const)
          : Option.none(),
      ).pipe(Stream.rechunk(1))

/** Fails with `tooBig` as soon as it passes the limit. */
export const gather = <E, E2>(
  pieces: Stream.Stream<Uint8Array, E>,
  limit: number,
  tooBig: () => E2,
): Effect.Effect<Buffer, E | E2> =>
  Effect.suspend(() => {
    const all: Array<Uint8Array> = []
    let size = 0
    const keep = (piece: Uint8Array): Effect.Effect<unknown, E2> =>
      (size += piece.length) > limit ? Effect.failSync(tooBig) : Effect.succeed(all.push(piece))
    return Effect.map(Stream.runForEach(pieces, keep), () => Buffer.concat(all))
  })
