// When a loop is done, and how people write that.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { phraseOf } from "@c3/util/Words"
import { Either, Schema } from "effect"
import { unquote, unquoteCommand, withoutTicks } from "../tasks/Grammar.ts"

export const Condition = Schema.Union(
  Schema.Struct({ kind: Schema.Literal("command"), command: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("file_exists"), path: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("file_contains"), path: Schema.String, text: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("llm_judge"), rubric: Schema.String }),
  Schema.Struct({ kind: Schema.Literal("manual"), message: Schema.String }),
)
export type Condition = typeof Condition.Type

export const RUNS_AGENT_CODE =
  "The check runs in a sandbox, unless the agent is under /auto on or you tap to let it out."

export const CONDITION_EXAMPLES =
  "command:npm test, file_exists:report.md, file_contains:result.txt:SUCCESS, llm_judge:The API is documented, or manual"

const MAX_CONDITION = 4000

/** The source of a pattern for the kinds, with `_`, `-` or a space. */
export const KINDS = "command|file[-_ ]exists|file[-_ ]contains|llm[-_ ]judge|manual"
const EXPLICIT = new RegExp(`^(${KINDS})\\s*(?::([^]*))?$`, "i")

/** "the build passes" names no program. */
const PROSE = /^(the|an?|all|every\w*|each|it|this|that|my|our|your|ci|tests?|build|lint|code|unit)$/i

/** A path may be quoted, or have `\ ` for a space. */
const pathOf = (text: string): string => (text.includes("\\ ") ? phraseOf(text) : unquote(text))

/** The inverse of `parseCondition`. */
export const describeCondition = ({ kind, ...values }: Condition): string =>
  [kind, ...Object.values<string>(values).filter(Boolean)].join(":")

const explicit = (kind: string, value: string): Condition | undefined => {
  if (kind === "manual") return { kind, message: unquote(value) }
  if (unquote(value) === "") return undefined
  if (kind === "command") return { kind, command: unquoteCommand(value) }
  if (kind === "file_exists") return { kind, path: pathOf(value) }
  if (kind === "llm_judge") return { kind, rubric: unquote(value) }
  const [path = "", ...rest] = value.split(":")
  const found = { kind: "file_contains", path: pathOf(path), text: unquote(rest.join(":")) } as const
  return found.path && found.text ? found : undefined
}

const inWords = (text: string): Condition | undefined => {
  if (/^(i approve( it)?|approved)\.?$/i.test(text)) return { kind: "manual", message: "" }
  const [, path, ending, wanted] =
    /^(?:(?:the )?file )?(["“][^"”]+["”]|(?:\\ |\S)+) (exists\.?$|contains )([^]*)$/i.exec(text) ?? []
  if (path && ending && !PROSE.test(path))
    return wanted ? explicit("file_contains", `${path}:${wanted}`) : explicit("file_exists", path)
  const [, command] = /^([^]+) (?:passes|succeeds|exits (?:with )?0)\.?$/i.exec(text) ?? []
  if (command === undefined || PROSE.test(command.split(" ")[0] ?? "")) return undefined
  return explicit("command", withoutTicks(command))
}

/** Reads `KIND:VALUE`, or plain forms such as "pytest passes" and "file a.md exists". It never guesses. */
export const parseCondition = (given: string): Either.Either<Condition, Refusal> => {
  if (given.length > MAX_CONDITION || given.includes("\0"))
    return Either.left(refuse(`A condition is text of at most ${MAX_CONDITION} characters.`))
  const text = unquote(withoutTicks(given))
  const [, kind, value = ""] = EXPLICIT.exec(text) ?? []
  const condition = kind
    ? explicit(kind.toLowerCase().replace(/[- ]/, "_"), withoutTicks(value))
    : inWords(text)
  const problem =
    text === "" ? "Say when the loop is done" : `c3 cannot check "${preview(text)}". Give a condition`
  return Either.fromNullable(condition, () => refuse(`${problem}, such as: ${CONDITION_EXAMPLES}`))
}
