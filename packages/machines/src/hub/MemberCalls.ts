// Declares the operations that members may call on the hub.
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { type Operation, operation } from "@c3/core/runtime/Operation"
import type { Refusal } from "@c3/util/Refusal"
import { type Effect, Schema } from "effect"

/** The hub's end of a member's call. `machine` is the name that the link vouches for. */
export const fromMember = <Input, Output, InputJson, OutputJson, R>(
  { name, input, output }: Endpoint<Input, Output, InputJson, OutputJson>,
  run: (machine: string, input: Input) => Effect.Effect<NoInfer<Output>, Refusal, R>,
): Operation<R> =>
  operation({
    name: `member/${name}`,
    input: Schema.Struct({ machine: Schema.String, body: input }),
    output,
    run: ({ machine, body }: { readonly machine: string; readonly body: Input }) => run(machine, body),
  })
