// Turns Claude Code's permission requests into cards, and verdicts into its decisions.
import { deniedWith, type PromptRequest, type Verdict } from "@c3/core/ports/Prompt"
import { Schema } from "effect"
import { isDeepStrictEqual } from "node:util"
import { decoder, Values } from "../../shared/Decoder.ts"
import { Questions, questionsCard } from "../../shared/Questions.ts"
import { changesOf } from "./Changes.ts"
import type { HookInput } from "./HookInput.ts"
import { ACCEPT_EDITS, type Always, alwaysFor } from "./Suggestions.ts"

export type Input = Readonly<Record<string, unknown>>

/** One PermissionRequest: what its card asks, and the host's form of each verdict. */
export interface Request {
  readonly card: PromptRequest
  readonly input: Input
  /** Undefined for a verdict that the card did not offer. */
  readonly decide: (verdict: Verdict) => object | undefined
  /** Whether a tool that starts to run is this one. A dialog may have added fields, such as answers. */
  readonly isCall: (tool: string, running: Input) => boolean
}

const decodeInput = decoder(Schema.parseJson(Values))

const decodeQuestions = decoder(Questions)

const marked = (mark: string, text: string): string => `${mark} ${text.replaceAll("\n", `\n${mark} `)}`

const withRest = (main: string, rest: Input): string => {
  const fields = Object.entries(rest).map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
  return [main, fields.join("\n")].filter(Boolean).join("\n\n")
}

/** Shows every field but a shell call's `description`, which is the model's own claim and runs nothing. */
const showInput = (tool: string, input: Input, elsewhere: Input): string => {
  if (tool === "Bash" || tool === "PowerShell") {
    const { command, description: _, ...rest } = input
    if (typeof command === "string") return withRest(command, { ...rest, ...elsewhere })
  } else if (tool === "Edit") {
    const { file_path: path, old_string: before, new_string: after, ...rest } = input
    if (typeof path === "string" && typeof before === "string" && typeof after === "string")
      return withRest(`${path}\n\n${marked("-", before)}\n${marked("+", after)}`, rest)
  } else if (tool === "Write") {
    const { file_path: path, content, ...rest } = input
    if (typeof path === "string" && typeof content === "string")
      return withRest(`${path}\n\n${marked("+", content)}`, rest)
  }
  return JSON.stringify(input, null, 2)
}

/** What the model says that a shell call is for. */
const descriptionOf = (tool: string, { description }: Input): string | undefined =>
  (["Bash", "PowerShell", "Monitor"].includes(tool) &&
    typeof description === "string" &&
    description.trim()) ||
  undefined

const deny = (feedback: string | undefined): object => ({
  behavior: "deny",
  message: deniedWith(feedback),
})

const allowOrDeny =
  (always: Always | undefined, extra: object): Request["decide"] =>
  (verdict) => {
    if (verdict.choice === "deny") return deny(verdict.feedback)
    if (verdict.choice === "allow") return { behavior: "allow", ...extra }
    if (verdict.choice === "always" && always)
      return { behavior: "allow", ...extra, updatedPermissions: always.updates }
    return undefined
  }

const describe = (
  hook: HookInput,
  input: Input,
  project: string,
): Omit<Request, "isCall" | "input"> | undefined => {
  const tool = hook.tool_name

  // The host ignores an allow for either of these two tools unless it carries `updatedInput`.
  if (tool === "AskUserQuestion") {
    const questions = decodeQuestions(input.questions)
    if (!questions) return undefined
    return {
      card: questionsCard(questions),
      decide: (verdict) => {
        if (verdict.choice === "deny") return deny(verdict.feedback)
        if (verdict.choice === "skip") return { behavior: "deny", message: "The user chose not to answer." }
        if (verdict.choice !== "answer") return undefined
        const answers = questions.map(({ question }, index) => [
          question,
          verdict.answers[index]?.join(", ") ?? "",
        ])
        return { behavior: "allow", updatedInput: { ...input, answers: Object.fromEntries(answers) } }
      },
    }
  }
  if (tool === "ExitPlanMode") {
    const { plan, planFilePath: _, ...rest } = input
    const markdown = withRest(typeof plan === "string" && plan.trim() ? plan : "No plan was written.", rest)
    return {
      card: { kind: "plan", markdown, always: ACCEPT_EDITS.words },
      decide: allowOrDeny(ACCEPT_EDITS, { updatedInput: input }),
    }
  }

  const always = alwaysFor(input.command, hook.permission_suggestions, hook.cwd || project)
  const edited = ["Edit", "Write", "MultiEdit"].includes(tool) ? input.file_path : undefined
  const [changes, description] = [changesOf(tool, input, project), descriptionOf(tool, input)]
  return {
    card: {
      kind: "permission",
      tool,
      input: showInput(tool, input, hook.cwd && hook.cwd !== project ? { cwd: hook.cwd } : {}),
      ...(typeof edited === "string" ? { edits: [edited] } : {}),
      ...(changes && { changes }),
      ...(description && { description }),
      ...(always ? { always: always.words } : {}),
      ...(hook.agent_id ? { asker: `subagent ${hook.agent_type}`.trim() } : {}),
    },
    decide: allowOrDeny(always, {}),
  }
}

/** Undefined when the input cannot be shown, which leaves the prompt to the terminal. */
export const readRequest = (hook: HookInput, project: string): Request | undefined => {
  const input = decodeInput(hook.tool_input)
  if (!input) return undefined
  const request = describe(hook, input, project)
  const isCall: Request["isCall"] = (tool, running) =>
    tool === hook.tool_name &&
    Object.entries(input).every(([name, value]) => isDeepStrictEqual(running[name], value))
  return request && { ...request, input, isCall }
}
