// Lets a command act on more than one kind of thing: `/stop` stops this topic's turn, an agent or a task.
// The command's own `run` is the least specific subject. A later feature's is more specific than an earlier one's.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { type Content, say } from "../ports/Content.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import type { Command, Invocation } from "./Commands.ts"

/** What one subject has done about a command. */
interface Part {
  readonly content: Content | undefined
  /** No less specific subject runs. */
  readonly isFinal: boolean
}

/** The subject has acted. Undefined posts nothing. */
export const handled = (content: Content | undefined): Part => ({ content, isFinal: true })

/** The less specific subjects run too, and this follows their answers. */
export const added = (content: Content | undefined): Part => ({ content, isFinal: false })

interface SubjectCommand<R = never> {
  /** The command's name. */
  readonly name: string
  /** The arguments that name this subject, such as `AGENT`. */
  readonly usage: string
  readonly summary: string
  /** Returns undefined when the invocation is not about this subject. */
  run(invocation: Invocation): Effect.Effect<Part | undefined, Refusal, R>
}

/** A subject's part of `c3 status NAME` and `c3 queue list NAME`. */
export interface Description {
  /** Its fields of `--json`, which it has for any name. */
  readonly json: object
  /** If the name is this subject's: the routes to show. */
  readonly routes?: ReadonlyArray<RouteId> | undefined
  /** If not: a sentence on the names that it has. */
  readonly hint?: string | undefined
  /** Text above the routes, and below them. */
  readonly above?: string | undefined
  readonly below?: string | undefined
}

/** One kind of thing, such as agents. */
export interface Subject<R = never> {
  readonly commands: ReadonlyArray<SubjectCommand<R>>
  readonly describe?:
    | ((name: string, view: "status" | "queue") => Effect.Effect<Description, Refusal, R>)
    | undefined
  /** A reaction or an edit asks this session to stop. Returns undefined unless the session is this subject's. */
  readonly stopSession?:
    | ((session: SessionState, invocation: Invocation) => Effect.Effect<Part | undefined, Refusal, R>)
    | undefined
}

/** The further ways to use a command, the least specific first. */
export const usesOf = <R>(
  command: string,
  subjects: ReadonlyArray<Subject<R>>,
): ReadonlyArray<SubjectCommand<R>> =>
  subjects.flatMap(({ commands }) => commands.filter(({ name }) => name === command))

/** Puts answers one below the other. */
export const joinAnswers = (answers: ReadonlyArray<Content | undefined>): Content | undefined =>
  answers.reduce(
    (above, below) =>
      above && below
        ? {
            ...above,
            spans: [...above.spans, ...say("\n\n").spans, ...below.spans],
            ...(below.buttons && { buttons: [...(above.buttons ?? []), ...below.buttons] }),
          }
        : (above ?? below),
    undefined,
  )

/** Asks each subject, from the most specific, until one has handled the command. The command itself comes last. */
export const runOnSubjects = Effect.fnUntraced(function* (
  command: Command,
  subjects: ReadonlyArray<Subject>,
  invocation: Invocation,
) {
  const own = Effect.map(
    Effect.suspend(() => command.run(invocation)),
    handled,
  )
  const steps = usesOf(command.name, subjects).map((use) => Effect.suspend(() => use.run(invocation)))
  const answers: Array<Content | undefined> = []
  for (const step of [own, ...steps].toReversed()) {
    const part = yield* Effect.catchAll(step, (refusal) =>
      answers.length === 0
        ? Effect.fail(refusal)
        : // A report refuses a name that is no topic's, which need not be said once another subject has answered to it.
          Effect.succeed(handled(command.isReport ? undefined : say(`⚠️ ${refusal.message}`))),
    )
    if (part) answers.unshift(part.content)
    if (part?.isFinal) break
  }
  return joinAnswers(answers)
})
