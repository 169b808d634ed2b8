import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, ParseResult, Schema } from "effect"

/**
 * One call of the control API: `POST /<name>` on the control socket, with JSON both ways. A refusal is status
 * 400 with `{message}`. Whoever can open the socket has an operator's rights.
 */
export interface Endpoint<Request, Response, RequestJson = Request, ResponseJson = Response> {
  readonly name: string
  readonly request: Schema.Schema<Request, RequestJson>
  readonly response: Schema.Schema<Response, ResponseJson>
}

export const endpoint = <Request, Response, RequestJson, ResponseJson>(
  name: string,
  request: Schema.Schema<Request, RequestJson>,
  response: Schema.Schema<Response, ResponseJson>,
): Endpoint<Request, Response, RequestJson, ResponseJson> => ({ name, request, response })

export const Empty = Schema.Struct({})

export class Endpoints extends Context.Tag("c3/core/Endpoints")<
  Endpoints,
  {
    /** The handler is interrupted when the caller hangs up, so it may wait as long as it likes. */
    readonly serve: <Request, Response, RequestJson, ResponseJson>(
      endpoint: Endpoint<Request, Response, RequestJson, ResponseJson>,
      handle: (request: Request) => Effect.Effect<NoInfer<Response>, Refusal>,
    ) => Effect.Effect<void>
    readonly call: (name: string, body: unknown) => Effect.Effect<unknown, Refusal>
  }
>() {
  static readonly layer = Layer.sync(Endpoints, () => {
    const handlers = new Map<string, (body: unknown) => Effect.Effect<unknown, Refusal>>()
    return Endpoints.of({
      serve: ({ name, request, response }, handle) =>
        Effect.sync(() => {
          handlers.set(name, (body) =>
            Schema.decodeUnknown(request)(body).pipe(
              Effect.mapError((error) => refuse(`Bad request to ${name}: ${describeIssues(error)}`)),
              Effect.flatMap(handle),
              Effect.flatMap((result) => Effect.orDie(Schema.encode(response)(result))),
            ),
          )
        }),
      call: (name, body) =>
        handlers.get(name)?.(body) ??
        Effect.fail(refuse(`The running broker does not know "${name}". Restart it to load this version.`)),
    })
  })
}

/** One line that names each bad field. It quotes values, so it is not for secrets. */
export const describeIssues = (error: ParseResult.ParseError): string =>
  ParseResult.ArrayFormatter.formatErrorSync(error)
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message).slice(0, 200))
    .join("; ")
