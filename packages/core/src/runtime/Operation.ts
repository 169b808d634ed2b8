// Declares an operation once. Its endpoint, chat commands, CLI commands, tools and reference derive from that.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Schema, SchemaAST } from "effect"
import { type Content, plainText, say } from "../ports/Content.ts"
import { type CliUsage, json } from "./CliCommand.ts"
import type { Command, Invocation, Shortcut } from "./Commands.ts"
import { cliEndpoint, describeIssues, type Endpoint, type Handler, handler } from "./Endpoints.ts"
import type { Subject } from "./Subjects.ts"
import type { Tool, ToolContext } from "./Tools.ts"

type ChatCaller = Invocation & { readonly via: "chat" }
type ToolCaller = ToolContext & { readonly via: "tool" }
export interface CliCaller {
  readonly via: "cli"
  /** Undefined if the folder has been deleted. */
  readonly cwd?: string | undefined
  /** The TZ variable of its shell, for `zoneOf`. */
  readonly timezone?: string | undefined
  readonly pid: number
}
/** Who asked. All but a tool's caller are operators. `socket` is a direct call of the endpoint. */
export type Caller = ChatCaller | ToolCaller | CliCaller | { readonly via: "socket" | "web" }

export interface TapQuestion {
  readonly title: string
  readonly detail: string
}

/** Holds an agent's call until an operator allows it, and fails if none does. */
export class Confirmations extends Context.Tag("c3/core/Confirmations")<
  Confirmations,
  { readonly confirm: (context: ToolContext, question: TapQuestion) => Effect.Effect<void, Refusal> }
>() {}

/** A CLI command that runs in the broker. */
export interface BrokerCommand extends CliUsage {
  /** With no broker running: start one, fail, or run on the database alone, which only core's operations can. */
  readonly whenStopped: "start" | "refuse" | "offline"
}

/** The output of an operation whose shape depends on its input: `text` for people, and `data` for `--json`. */
export const Report = Schema.Struct({ text: Schema.String, data: Schema.Unknown })

/** What a feature lists. `R` is the services that it needs. */
export interface Operation<R = never> {
  readonly handlers: ReadonlyArray<Handler<R>>
  readonly chatCommands: ReadonlyArray<Command<R>>
  readonly cliCommands: ReadonlyArray<BrokerCommand>
  readonly tools: ReadonlyArray<Tool<unknown, unknown, R>>
  readonly subject?: Subject<R>
  readonly shortcut?: Shortcut<R>
}

const NOTHING: Operation = { handlers: [], chatCommands: [], cliCommands: [], tools: [] }

/** An operation that only chat reaches. */
export const chatCommand = <R = never>(command: Command<R>): Operation<R> => ({
  ...NOTHING,
  chatCommands: [command],
})

/** An operation that only agents reach. */
export const tool = <Args, Json, R = never>(declared: Tool<Args, Json, R>): Operation<R> => ({
  ...NOTHING,
  tools: [declared as Tool<unknown, unknown, R>],
})

type NeedsOf<Run> = Run extends (...args: never) => Effect.Effect<unknown, unknown, infer R> ? R : never

/** A kind of thing that other modules' commands can act on. It needs what any of its members needs. */
export const subject = <S extends Subject<unknown>>(declared: S) =>
  ({ ...NOTHING, subject: declared }) as Operation<
    NeedsOf<S["commands"][number]["run"] | S["describe"] | S["stopSession"]>
  >

/** Plain messages that stand for chat commands. */
export const shortcut = <R = never>(declared: Shortcut<R>): Operation<R> => ({
  ...NOTHING,
  shortcut: declared,
})

type Result<A, R> = Effect.Effect<A, Refusal, R>
type Shown = Content | string

interface Behaviour<Input, Plan, Output, R1, R2, R3> {
  /** One short line, for help and the reference. */
  readonly summary?: string
  /**
   * Checks the input and looks things up before any tap, so that `run` acts on exactly what the card showed.
   * Give its parameters types, or TypeScript cannot infer the plan.
   */
  readonly prepare?: (input: Input, caller: Caller) => Result<Plan, R1>
  /** What an operator must allow before an agent's call runs, if anything. People's own calls never ask. */
  readonly tap?: (plan: NoInfer<Plan>, caller: ToolCaller) => Result<TapQuestion | undefined, R2>
  readonly run: (plan: NoInfer<Plan>, caller: Caller) => Result<NoInfer<Output>, R3>
  /** How the output reads wherever an interface has no `show` of its own. By default it is the text, or JSON. */
  readonly show?: (output: NoInfer<Output>, input: Input) => Shown
}

interface ChatInterface<Input, Output, R1, R2> extends Omit<Command, "summary" | "run"> {
  readonly summary?: string
  /** Reads the words after the name as people type them. */
  readonly parse: (invocation: Invocation) => Result<Input, R1>
  /** Undefined posts nothing. */
  readonly show?: (
    output: Output,
    invocation: Invocation,
  ) => Content | undefined | Result<Content | undefined, R2>
}

interface CliInterface<Input, Output, Values> extends Omit<CliUsage<Values>, "summary"> {
  readonly summary?: string
  /** Adds `--json`, which prints the output as it is, or what this makes of it. */
  readonly json?: true | ((output: Output) => unknown)
  readonly whenStopped?: BrokerCommand["whenStopped"]
  /** By default each value is decoded as the input's field of the same name. */
  readonly parse?: (values: Values, caller: CliCaller) => Result<Input, never>
  readonly show?: (output: Output, input: Input, caller: CliCaller) => string
  /** The text is data for another program, so its control characters stay. */
  readonly raw?: boolean
}

interface ToolInterface<Input, Output> extends Omit<Tool, "input" | "run"> {
  readonly show?: (output: Output, input: Input) => string
}

/** Each method returns the same operation, reachable in one more way. */
interface OperationBuilder<Input, Output, R> extends Operation<R> {
  chat<R1 = never, R2 = never>(
    chat: ChatInterface<Input, Output, R1, R2>,
  ): OperationBuilder<Input, Output, R | R1 | R2>
  cli<Values>(cli: CliInterface<Input, Output, Values>): OperationBuilder<Input, Output, R>
  /** Lets the web chat's page call it, with its input and output as JSON. The endpoint is `web/NAME`. */
  web(): OperationBuilder<Input, Output, R>
  /** For a tool whose arguments differ from the input. */
  tool<Args, Json, R1 = never>(
    tool: ToolInterface<Input, Output> & {
      readonly args: Schema.Schema<Args, Json>
      readonly parse: (args: Args, caller: ToolCaller) => Result<Input, R1>
    },
  ): OperationBuilder<Input, Output, R | R1 | Confirmations>
  /** The arguments are the input's fields, but for those in `omit`. */
  tool(
    tool: ToolInterface<Input, Output> & { readonly omit?: ReadonlyArray<keyof Input> },
  ): OperationBuilder<Input, Output, R | Confirmations>
}

const asText = (shown: Shown): string => (typeof shown === "string" ? shown : plainText(shown))
const asContent = (shown: Shown): Content => (typeof shown === "string" ? say(shown) : shown)

export const operation = <
  Input,
  Output,
  InputJson,
  OutputJson,
  Plan = Input,
  R1 = never,
  R2 = never,
  R3 = never,
>(
  declared: Endpoint<Input, Output, InputJson, OutputJson> & Behaviour<Input, Plan, Output, R1, R2, R3>,
): OperationBuilder<Input, Output, R1 | R2 | R3> => {
  const { summary = "", tap, run } = declared
  const { prepare = (input) => Effect.succeed(input as unknown as Plan) } = declared
  const { show = (output) => (typeof output === "string" ? output : JSON.stringify(output)) } = declared
  const call = (input: Input, caller: Caller): Result<Output, R1 | R3> =>
    Effect.flatMap(prepare(input, caller), (plan) => run(plan, caller))

  const toChat = (chat: ChatInterface<Input, Output, unknown, unknown>): Command<unknown> => ({
    summary,
    ...chat,
    run: Effect.fnUntraced(function* (invocation) {
      const input = yield* chat.parse(invocation)
      const output = yield* call(input, { ...invocation, via: "chat" })
      const answer = chat.show ? chat.show(output, invocation) : asContent(show(output, input))
      return Effect.isEffect(answer) ? yield* answer : answer
    }),
  })

  const decodeValues = (values: unknown): Result<Input, never> =>
    Effect.mapError(Schema.decodeUnknown(declared.input)(values), (error) => refuse(describeIssues(error)))

  const toCliHandler = (cli: CliInterface<Input, Output, unknown>): Handler<R1 | R3> =>
    handler(
      cliEndpoint(cli.name),
      Effect.fnUntraced(function* ({ values, ...from }) {
        const caller: CliCaller = { via: "cli", ...from }
        const input = yield* (cli.parse ?? decodeValues)(values, caller)
        const output = yield* call(input, caller)
        if (!cli.json || !values.json)
          return {
            text: cli.show?.(output, input, caller) ?? asText(show(output, input)),
            raw: cli.raw ?? false,
          }
        const data = cli.json === true ? Schema.encodeSync(declared.output)(output) : cli.json(output)
        return { text: JSON.stringify(data, null, 2), raw: true }
      }),
    )

  const toTool = (
    face: ToolInterface<Input, Output> & {
      readonly omit?: ReadonlyArray<keyof Input>
      readonly args?: Schema.Schema<unknown>
      readonly parse?: (args: unknown, caller: ToolCaller) => Result<Input, unknown>
    },
  ): Tool<unknown, unknown, unknown> => ({
    ...face,
    input:
      face.args ??
      Schema.make(face.omit ? SchemaAST.omit(declared.input.ast, face.omit) : declared.input.ast),
    run: Effect.fnUntraced(function* (args, context) {
      const caller: ToolCaller = { ...context, via: "tool" }
      const input = face.parse ? yield* face.parse(args, caller) : (args as Input)
      const plan = yield* prepare(input, caller)
      const question = tap && (yield* tap(plan, caller))
      if (question) yield* (yield* Confirmations).confirm(context, question)
      return asText((face.show ?? show)(yield* run(plan, caller), input))
    }),
  })

  // The interface above tracks the services that each step adds, which this loop cannot.
  const builder = (
    built: Operation<unknown>,
  ): Operation<unknown> & Record<"chat" | "cli" | "tool" | "web", unknown> => ({
    ...built,
    chat: (chat: Parameters<typeof toChat>[0]) =>
      builder({ ...built, chatCommands: [...built.chatCommands, toChat(chat)] }),
    web: () => {
      const forPage = { ...declared, name: `web/${declared.name}` }
      const answering = handler(forPage, (input) => call(input, { via: "web" }))
      return builder({ ...built, handlers: [...built.handlers, answering] })
    },
    tool: (face: Parameters<typeof toTool>[0]) =>
      builder({ ...built, tools: [...built.tools, toTool(face)] }),
    cli: (cli: CliInterface<Input, Output, Record<string, unknown>>) => {
      const params = cli.json ? { ...cli.params, json } : cli.params
      return builder({
        ...built,
        handlers: [...built.handlers, toCliHandler(cli as CliInterface<Input, Output, unknown>)],
        cliCommands: [...built.cliCommands, { summary, whenStopped: "start", ...cli, params }],
      })
    },
  })
  const served = handler(declared, (input) => call(input, { via: "socket" }))
  return builder({ ...NOTHING, handlers: [served] }) as OperationBuilder<Input, Output, R1 | R2 | R3>
}
