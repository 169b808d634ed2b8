// The control API: what the CLI and host plugins can ask of the broker, by name.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, ParseResult, Schema } from "effect"

/**
 * One call: `POST /<name>` on the control socket, with JSON both ways. A refusal is status 400 with `{message}`.
 * Whoever can open the socket has an operator's rights.
 */
export interface Endpoint<Input, Output, InputJson = Input, OutputJson = Output> {
  /** `area/verb`, or a verb alone for the broker as a whole. */
  readonly name: string
  readonly input: Schema.Schema<Input, InputJson>
  readonly output: Schema.Schema<Output, OutputJson>
}

/** Declare one apart from its operation only where a client calls it, so that the client need not load the broker. */
export const endpoint = <Input, Output, InputJson, OutputJson>(
  name: string,
  input: Schema.Schema<Input, InputJson>,
  output: Schema.Schema<Output, OutputJson>,
): Endpoint<Input, Output, InputJson, OutputJson> => ({ name, input, output })

export const Empty = Schema.Struct({})

const CliRequest = Schema.Struct({
  values: Schema.Record({
    key: Schema.String,
    value: Schema.UndefinedOr(Schema.Union(Schema.String, Schema.Boolean)),
  }),
  cwd: Schema.optional(Schema.String),
  timezone: Schema.optional(Schema.String),
  pid: Schema.Number,
})
const CliAnswer = Schema.Struct({ text: Schema.String, raw: Schema.Boolean })

/** Runs an operation's CLI command in the broker. `raw` text is printed as it is, with no control character replaced. */
export const cliEndpoint = (command: string) =>
  endpoint(`cli/${command.replaceAll(" ", "/")}`, CliRequest, CliAnswer)

/** Takes the request's JSON and returns the response's. It is interrupted when the caller hangs up. */
export interface Handler<R = never> {
  readonly name: string
  run(body: unknown): Effect.Effect<unknown, Refusal, R>
}

export const handler = <Input, Output, InputJson, OutputJson, R>(
  { name, input, output }: Endpoint<Input, Output, InputJson, OutputJson>,
  run: (input: Input) => Effect.Effect<NoInfer<Output>, Refusal, R>,
): Handler<R> => ({
  name,
  run: (body) =>
    Schema.decodeUnknown(input)(body).pipe(
      Effect.mapError((error) => refuse(`Bad request to ${name}: ${describeIssues(error)}`)),
      Effect.flatMap(run),
      Effect.flatMap((result) => Effect.orDie(Schema.encode(output)(result))),
    ),
})

const make = Effect.sync(() => {
  const handlers = new Map<string, Handler>()
  return {
    /** Only `Broker.ts` calls it. */
    register: (it: Handler) =>
      Effect.sync(() => {
        if (handlers.has(it.name)) throw new Error(`Two operations are named ${it.name}`)
        handlers.set(it.name, it)
      }),
    call: (name: string, body: unknown): Effect.Effect<unknown, Refusal> =>
      handlers.get(name)?.run(body) ??
      refuse("The running broker is another version of c3. To load this one, run: c3 restart"),
  }
})

export class Endpoints extends Context.Tag("c3/core/Endpoints")<
  Endpoints,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Endpoints, make)
}

/** One line that names each bad field. It quotes values, so it is not for secrets. */
export const describeIssues = (error: ParseResult.ParseError): string =>
  ParseResult.ArrayFormatter.formatErrorSync(error)
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message).slice(0, 200))
    .join("; ")
