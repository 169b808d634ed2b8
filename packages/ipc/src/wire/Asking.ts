// Questions and permission requests. Their cards outlive the connection, and a verdict goes to the next one.
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import type { Closure, PromptRequest, Verdict } from "@c3/core/ports/Prompt"
import type { RouteId } from "@c3/core/ports/Route"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Prompts, type Receiver } from "@c3/core/prompts/Prompts"
import { Hooks } from "@c3/core/runtime/Hooks"
import { heldRoute } from "@c3/core/runtime/Tools"
import { randomId } from "@c3/util/RandomId"
import { Duration, Effect, Schema } from "effect"
import { ASK_WAIT, CLOSED, toQuestion } from "../tools/AskTool.ts"
import { SEND_WAIT } from "../tools/MessageTools.ts"
import { always, type Answer, field, type Ops, type Peer, withFields } from "./Peer.ts"

const Ask = Schema.Struct({
  ask_id: field.id,
  question: field.text,
  options: field.texts,
  multi: field.flag,
  allow_skip: field.flag,
})
const Permission = Schema.Struct({ request_id: field.id, tool_name: field.text, preview: field.text })
const Settled = Schema.Struct({ request_id: field.id, outcome: field.text })

/**
 * An adapter that reconnects may repeat a request, unsure whether it was read. If its verdict had been sent by then,
 * the repeat would count as a new request, and get a card that can decide nothing.
 */
const REPEAT_WAIT = Duration.seconds(1)

type Opened = Pick<PromptRow, "key" | "route" | "request">

/** Adapters reuse their ids, so a key has a random part: an old verdict must never answer a new request. */
const newKey = (id: string): string => `wire:${randomId()}:${id}`
const idOf = (key: string): string | undefined => /^wire:[^:]+:(.*)$/s.exec(key)?.[1]
const isNamed = (kind: PromptRequest["kind"], id: string) => (prompt: Opened) =>
  prompt.request.kind === kind && idOf(prompt.key) === id

const askResult = (labels: ReadonlyArray<string>, outcome: Verdict | Closure): Answer => {
  if (outcome === "expired") return { answer: { timed_out: true } }
  if (typeof outcome === "string") return { answer: {}, err: CLOSED }
  if (outcome.choice !== "answer") return { answer: { skipped: true } }
  const [given = []] = outcome.answers
  const answer = given.every((it) => labels.includes(it)) ? { selected: given } : { text: given.join("\n") }
  return { answer: { ...answer, by_member: outcome.byMember } }
}

/** An adapter passes on its host's input as JSON, which may be cut short. */
const editsOf = (tool: string, input: string): { readonly edits?: ReadonlyArray<string> } => {
  const path = /^(Write|Edit)$/.test(tool) && /(?<!\\)"file_path":\s*"([^"]+)"/.exec(input)?.[1]
  return path ? { edits: [path] } : {}
}

/** A tap counts only while the session that asked holds the route. */
export const withdrawPermissions = Effect.gen(function* () {
  const prompts = yield* Prompts
  yield* (yield* Hooks).on("claimEnded", ({ session, route }) =>
    prompts.settle(
      session.info.id,
      (it) => it.route === route && it.request.kind === "permission" && idOf(it.key) !== undefined,
      "cancelled",
    ),
  )
})

export const makeAsking = Effect.fnUntraced(function* (peer: Peer) {
  const prompts = yield* Prompts
  const outbox = yield* Outbox
  const { session } = peer
  const owner = session.info.id
  const unsettled = Effect.map(prompts.unclosed, (all) => all.filter((it) => it.owner === owner))
  /** Questions whose `ask_registered` has yet to be sent. It must come before the result. */
  const unannounced = new Set<string>()

  const announce = (id: string, messageId?: number): void => {
    if (unannounced.delete(id))
      peer.send({ op: "ask_registered", ask_id: id, ok: true, message_id: messageId })
  }

  const receiver = ({ key, route, request }: Opened): Receiver =>
    Effect.fnUntraced(function* (outcome) {
      const id = idOf(key) ?? ""
      if (request.kind === "questions") {
        announce(id)
        const labels = request.questions[0].options.map(({ label }) => label)
        return peer.send({ op: "ask_result", ask_id: id, ...askResult(labels, outcome) })
      }
      if (typeof outcome === "string") return false
      const behavior = outcome.choice === "allow" ? "allow" : "deny"
      const sent = peer.send({ op: "permission_verdict", request_id: id, behavior })
      if (sent && outcome.choice === "deny" && outcome.feedback) {
        const note = `${session.info.label} got the denial but cannot take a note with it. Send yours as a message.`
        yield* outbox.post(route, say(note), { priority: "notice" })
      }
      return sent
    })

  const open = (prompt: Opened): Effect.Effect<void> => {
    const forQuestions = { expiresAfter: ASK_WAIT, forMembers: !session.autoApproves }
    const extra = prompt.request.kind === "questions" && forQuestions
    return prompts.open({ ...prompt, owner, ...extra }, receiver(prompt))
  }

  /** A repeat of a request that is still open shares its card. */
  const register = Effect.fnUntraced(function* (id: string, route: RouteId, request: PromptRequest) {
    const known = (yield* unsettled).find(isNamed(request.kind, id))
    const key = known?.key ?? newKey(id)
    yield* open({ key, route: known?.route ?? route, request })
    return key
  })

  /** The card's message id, unless the chat is too slow to return one. */
  const cardOf = Effect.fnUntraced(
    function* (key: string) {
      while (true) {
        const prompt = (yield* unsettled).find((it) => it.key === key)
        if (!prompt) return undefined
        if (prompt.card !== undefined) return yield* outbox.delivered(prompt.card)
        // Another fiber writes the card, just after the prompt.
        yield* Effect.sleep("5 millis")
      }
    },
    Effect.timeout(SEND_WAIT),
    Effect.orElseSucceed(() => undefined),
  )

  const ask = Effect.fnUntraced(function* ({ ask_id: id, ...input }: typeof Ask.Type) {
    const route = yield* heldRoute(session)
    const request = yield* toQuestion(input)
    unannounced.add(id)
    announce(id, yield* cardOf(yield* register(id, route, request)))
  })

  const relay = withFields(
    Permission,
    Effect.fnUntraced(function* ({ request_id: id, tool_name: tool, preview: input }) {
      const request = { kind: "permission", tool: tool || "a tool", input, ...editsOf(tool, input) } as const
      yield* register(id, yield* heldRoute(session), request)
    }),
  )
  // The wire has no answer to a permission request, so the host's own dialog stays open.
  const notRelayed = Effect.logWarning(`A permission request from ${session.info.label} was not relayed`)

  const settle = withFields(Settled, ({ request_id: id, outcome }) => {
    const closure = outcome === "allow" ? "allowed-at-desk" : "answered-at-desk"
    return prompts.settle(owner, isNamed("permission", id), closure)
  })

  const ops: Ops = {
    ask_register: {
      run: withFields(Ask, ask),
      answer: { op: "ask_registered", echo: "ask_id", failure: (err) => ({ ok: false, err }) },
      slow: always,
    },
    permission_request: { run: (frame) => Effect.catchAll(relay(frame), () => notRelayed) },
    permission_settled: { run: settle },
  }

  /** Takes over the requests of the session's earlier connections, and cancels the cards of their tool calls. */
  const resume = Effect.gen(function* () {
    yield* prompts.settle(owner, ({ key }) => idOf(key) === undefined, "cancelled")
    const inherited = new Set((yield* unsettled).map(({ key }) => key))
    if (inherited.size === 0) return
    yield* Effect.flatMap(unsettled, (all) =>
      Effect.forEach(
        all.filter(({ key }) => inherited.has(key)),
        open,
      ),
    ).pipe(Effect.delay(REPEAT_WAIT), Effect.interruptible, Effect.forkScoped)
  })
  return { ops, resume }
})
