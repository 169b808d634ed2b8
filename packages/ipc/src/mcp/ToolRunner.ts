// Checks the arguments of a tool call, and runs it.
import { Prompts } from "@c3/core/prompts/Prompts"
import { describeIssues } from "@c3/core/runtime/Endpoints"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { type ToolContext, Tools } from "@c3/core/runtime/Tools"
import { describeDefect } from "@c3/core/store/StoreFaults"
import { Turns } from "@c3/core/turns/Turns"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"

/** An argument that a tool does not know is an error, never ignored. */
export const makeToolRunner = Effect.map(
  Effect.all([Tools, Turns, Lifecycle, Prompts]),
  ([tools, turns, lifecycle, prompts]) =>
    Effect.fnUntraced(
      function* (name: string, args: Record<string, unknown>, context: ToolContext) {
        const tool = tools.offeredTo(context.session.info).find((it) => it.name === name)
        if (!tool) return yield* refuse(`c3 has no tool named ${name} for this host.`)
        yield* turns.active(context.session, "tool")
        // What the agent said first must not land below the tool's message or card.
        if (!tool.readOnly)
          yield* turns.flush(
            context.session,
            name === "reply" && typeof args.text === "string" ? args.text : "",
          )
        // Models often send null for an argument that they mean to leave out.
        const given = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
        const decoded = yield* Effect.mapError(
          Schema.decodeUnknown(tool.input, { onExcessProperty: "error" })(given),
          (error) =>
            refuse(
              "chat_id" in given || ("topic_id" in given && name !== "attach")
                ? "c3's tools take no destination: they act on the attached topic. Use attach to change it."
                : `Bad arguments for ${name}. ${describeIssues(error)}`,
            ),
        )
        const { info, route } = context.session
        if (!tool.repeatable)
          yield* lifecycle.blockRestart({
            route: route ?? info.reportsTo ?? null,
            what: `a call to ${name} by ${info.label}`,
            cancel: prompts.settle(info.id, ({ key }) => key === context.key, "cancelled"),
          })
        return yield* tool.run(decoded, context)
      },
      Effect.scoped,
      (call, name) =>
        Effect.catchAllDefect(call, (defect) =>
          Effect.zipRight(
            Effect.logError(`The tool ${name} crashed`, defect),
            refuse(describeDefect(defect)),
          ),
        ),
    ),
)
