// `/sh`, and the ways to stop what runs in the background.
import { Bindings } from "@c3/agents/Bindings"
import { AuditRepo } from "@c3/agents/repos/AuditRepo"
import { inPlace } from "@c3/core/outbound/InPlace"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { block, bold, code, type Content, say, type Span } from "@c3/core/ports/Content"
import { quotable } from "@c3/core/ports/Message"
import type { ToolUse } from "@c3/core/ports/Runner"
import { CallJudge } from "@c3/core/prompts/CallJudge"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { Config } from "@c3/core/runtime/Config"
import { AtLeastOne, group, key, section } from "@c3/core/runtime/ConfigKeys"
import { chatCommand, subject } from "@c3/core/runtime/Operation"
import { added, handled } from "@c3/core/runtime/Subjects"
import { Sessions } from "@c3/core/sessions/Sessions"
import { shortPath } from "@c3/util/Folders"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { hiddenLines, secretFileIn } from "@c3/util/SecretFiles"
import { count, preview, spellOutInvisible } from "@c3/util/Text"
import { Duration, Effect, Schema } from "effect"
import { type Tap, tapOf, tappedPost } from "../chat/Taps.ts"
import { shownName } from "../git/Names.ts"
import { Runs } from "../Runs.ts"
import { topicFolder } from "../Targets.ts"
import { type ViewOf, ViewRepo } from "../ViewRepo.ts"
import { makeOutput } from "./Output.ts"
import { type Ending, runShell } from "./Shell.ts"
import { asTyped } from "./Typed.ts"

const MAX_COMMAND = 3000

export const shellSection = section(
  Schema.Struct({
    sh: group({
      timeout_seconds: key(AtLeastOne, 600, "Time for one `/sh` command."),
    }),
  }),
)

type Request = Pick<ViewOf<"command">, "key" | "cwd" | "command"> & { readonly danger?: string }

const useOf = ({ key: id, command }: Request): ToolUse => ({
  id,
  tool: "/sh",
  action: { kind: "shell", command },
  input: command,
})

/** It is listed under the topic's agent, so that `/audit` there shows it. */
const audit = Effect.fnUntraced(function* (request: Request, { route }: Invocation, verdict: string) {
  const agent = (yield* Bindings).agentAt(route.id)?.name ?? "operator"
  yield* (yield* AuditRepo).record(
    { agent, session: "sh", use: useOf(request) },
    verdict,
    undefined,
    request.danger,
  )
})

const start = Effect.fnUntraced(function* (request: Request, invocation: Invocation) {
  const { command, cwd } = request
  const { route, message } = invocation
  const { rules } = yield* Secrets
  const limit = Duration.seconds((yield* Config).read(shellSection).sh.timeout_seconds)
  const output = makeOutput()
  const printed = (): ReadonlyArray<Span> => {
    const { text, masked } = output.shown(rules(true))
    const redacted = secretFileIn(command) ? hiddenLines(text.split("\n").length) : masked
    return text === "" ? [] : say("\n", redacted === text ? block(text) : { ...block(text), redacted }).spans
  }
  const report = (state: string): Content => say(`${state}: `, code(preview(command, 200)), ...printed())

  yield* audit(request, invocation, `allowed by ${message.sender.name}`)
  yield* (yield* Runs).start<Ending>({
    route: route.id,
    post: message.event ? yield* tappedPost(invocation) : undefined,
    replyTo: quotable(message),
    what: "the command",
    running: () => report("⏳ Running"),
    cutShort: () => report("⚠️ Stopped, as c3 restarted before it ended"),
    work: (stopped) => runShell({ command, cwd, limit, secrets: rules(false).own, output, stopped }),
    show: ({ mark, text }) => report(`${mark} ${text}`),
  })
  return undefined
})

const askFirst = Effect.fnUntraced(function* (request: Required<Request>, invocation: Invocation) {
  const { command, cwd, danger } = request
  const id = yield* (yield* ViewRepo).save({ kind: "command", ...request })
  yield* audit(request, invocation, "not answered")
  const question = say(
    bold("⛔ Run this?"),
    ` c3 asks because ${danger}.\n`,
    block(spellOutInvisible(command)),
    "\nIn ",
    code(shownName(shortPath(cwd))),
  )
  const run = { ...commandButton("▶️ Run it", `/sh yes ${id}`), tone: "danger" } as const
  const buttons = [[run, commandButton("✖️ Cancel", `/sh no ${id}`)]]
  return { ...question, buttons, single: true, isCard: true } satisfies Content
})

const decide = Effect.fnUntraced(function* ({ action, id }: Tap, invocation: Invocation) {
  const [views, runs] = yield* Effect.all([ViewRepo, Runs])
  // The message itself says how it ended.
  if (action === "stop") return void runs.stop(id)
  const request = yield* views.get(id, ["command"], "Send the command again.")
  if (action === "yes") yield* runs.requireRoom
  if (!(yield* views.use(id))) return undefined
  if (action === "yes") return yield* start(request, invocation)
  yield* audit(request, invocation, `denied by ${invocation.message.sender.name}`)
  return yield* inPlace(invocation, say("Not run: ", code(preview(request.command, 200))))
})

export const sh = chatCommand({
  name: "sh",
  usage: "COMMAND",
  section: "review",
  urgent: true,
  summary: "Run a shell command in this topic's folder",
  details:
    "For example: /sh npm test. It has no input and a time limit, and what it leaves running is ended. A dangerous one needs a tap.",
  run: Effect.fnUntraced(function* (invocation) {
    const tap = tapOf(invocation)
    if (tap) return yield* decide(tap, invocation)
    const command = asTyped(invocation.args)
    if (command === "") return yield* refuse("Say what to run, as in: /sh git status")
    if (command.length > MAX_COMMAND || command.includes("\0"))
      return yield* refuse(
        `A command must be text of ${count(MAX_COMMAND, "character")} at most. Put it in a script.`,
      )
    const request = { key: randomId(), cwd: yield* topicFolder(invocation.route.id), command }
    const { warning: danger } = (yield* CallJudge).judge(useOf(request), request.cwd)
    if (danger !== undefined) return yield* askFirst({ ...request, danger }, invocation)
    yield* (yield* Runs).requireRoom
    return yield* start(request, invocation)
  }),
})

export const runSubject = subject({
  commands: [
    {
      name: "stop",
      usage: "",
      summary: "Also stop this topic's /sh, commit or push",
      run: Effect.fnUntraced(function* ({ route, args, message }: Invocation) {
        // A Stop button stops only what its own message shows.
        if (args !== "" || message.event || (yield* Runs).stopIn(route.id) === 0) return undefined
        return (yield* Sessions).holder(route.id)?.working ? added(undefined) : handled(undefined)
      }),
    },
  ],
})
