// `c3 join` and `c3 machine add`: this machine's half. It is the one that dials from then on.
import { recordEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print } from "@c3/client/Output"
import { atTerminal, confirm } from "@c3/client/Questions"
import { nextSteps, offerService, prepareAgentSteps, startOrReload } from "@c3/client/Setup"
import { Paths } from "@c3/core/runtime/Paths"
import { tryFiles } from "@c3/util/Files"
import { execute, runProgram } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { wordsOf } from "@c3/util/Words"
import { Array as Arrays, Effect, Option, Schema } from "effect"
import { existsSync, readFileSync } from "node:fs"
import { AddMember, AwaitLink, Identify, JoinHub } from "../Api.ts"
import type { Dial } from "../Dial.ts"
import { PROTOCOL } from "../link/Wire.ts"
import { checkName } from "../Names.ts"
import { authorizedLine } from "../ssh/AuthorizedKeys.ts"
import { explainSsh, linkKeyFile, remoteCommand } from "../ssh/Ssh.ts"
import { Answer, ANSWER_MARKER, type Request } from "./Enrolment.ts"

interface Options {
  readonly target: string
  readonly name: string | undefined
  readonly ssh: string | undefined
  readonly c3: string | undefined
  readonly linkKey: boolean
  readonly hosts?: string | undefined
}

const ENROL_DEADLINE_MS = 5 * 60_000
const OFFER_KEY =
  "Add a key there that allows only c3's link? It then works with no SSH agent, as after a reboot."

const readAnswer = Schema.decodeUnknownOption(Schema.parseJson(Answer))

const publicKey = Effect.gen(function* () {
  const path = linkKeyFile(yield* Paths)
  if (!existsSync(path))
    yield* runProgram(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path])
  return yield* tryFiles(`read ${path}.pub`, () =>
    readFileSync(`${path}.pub`, "utf8").split(/\s/, 2).join(" "),
  )
})

/** A c3 from before there were several machines does not know the command. */
const whyNoAnswer = Effect.fnUntraced(function* (
  login: Omit<Dial, "program">,
  program: string,
  stderr: string,
) {
  const trouble = explainSsh(login, stderr)
  const asked = runProgram(remoteCommand(login, program, ["--version"]), { timeout: 60_000 })
  const printed = trouble.needsPerson ? "" : yield* Effect.orElseSucceed(asked, () => "")
  const [version] = /\d+\.\d+\.\d+(?=\S*\s*$)/.exec(printed) ?? []
  return yield* refuse(
    version
      ? `c3 ${version} on ${login.target} is too old to join another machine. There, run: c3 update`
      : trouble.message,
  )
})

/** Runs the other machine's half, and returns who it is and how to dial it. */
const enrolOther = Effect.fnUntraced(function* (
  options: Options,
  request: Omit<Request, "protocol" | "publicKey">,
) {
  const target = options.target.trim()
  const ssh = wordsOf(options.ssh ?? "ssh")
  if (!/^[^\s-]\S*$/.test(target))
    return yield* refuse(`"${preview(target)}" is not an SSH target. Give one such as me@server.`)
  if (!Arrays.isNonEmptyArray(ssh)) return yield* refuse('--ssh takes a command, such as "ssh -p 2222".')
  const login = { ssh, target }
  const program = options.c3 ?? "c3"
  const key = yield* Effect.option(publicKey)
  const addsKey = Option.isSome(key) && (options.linkKey || (yield* confirm(OFFER_KEY, true)))
  const input = JSON.stringify({ ...request, protocol: PROTOCOL, ...(addsKey && { publicKey: key.value }) })
  const running = execute(remoteCommand(login, program, ["link", "enrol"]), {
    input,
    timeout: ENROL_DEADLINE_MS,
    maxOutput: 1_000_000,
  })
  const output = yield* Effect.merge(running)
  if ("reason" in output && output.reason === "missing")
    return yield* refuse(`c3 cannot run ${ssh[0]}. Install OpenSSH.`)
  const lines = output.stdout.toString().split("\n")
  const answer = readAnswer(
    lines.findLast((line) => line.startsWith(ANSWER_MARKER))?.slice(ANSWER_MARKER.length),
  )
  if (Option.isNone(answer)) return yield* whyNoAnswer(login, program, output.stderr)
  if ("refused" in answer.value) return yield* refuse(`${target}: ${answer.value.refused}`)
  const { id, name, program: found, notes } = answer.value
  const peer = request.role === "hub" ? ["member", request.name ?? ""] : ["hub"]
  const aboutKey = addsKey
    ? [`✓ ${target} has a key that allows only the link.`]
    : Option.isSome(key)
      ? [
          `To allow this machine only the link, add this line to ~/.ssh/authorized_keys on ${target}:`,
          `  ${authorizedLine(found, peer, key.value)}`,
        ]
      : []
  const wired = lines.filter((line) => line.startsWith("✓ "))
  return { id, name, dial: { ...login, program: found }, notes: [...wired, ...notes, ...aboutKey] }
})

export const join = Effect.fnUntraced(function* (options: Options) {
  const wanted = options.name === undefined ? undefined : yield* checkName(options.name)
  const connectAgents = yield* prepareAgentSteps({
    hosts: options.hosts ?? (atTerminal() ? undefined : "all"),
  })
  yield* Effect.zipRight(recordEnvironment, startOrReload)
  const own = yield* callBroker(Identify, { as: "member" })
  const name = wanted ?? own.name
  const hub = yield* enrolOther(options, { role: "hub", id: own.id, name })
  const notes = yield* callBroker(JoinHub, { hub: hub.id, name, dial: hub.dial })
  yield* callBroker(AwaitLink, {})
  yield* print(`✓ This machine has joined ${hub.name} as ${name}.`, ...notes, ...hub.notes)
  const { failures, howToAttach } = yield* connectAgents
  yield* offerService
  yield* print(nextSteps(...howToAttach("")), "From the phone, /attach lists this machine's terminals too.")
  if (failures.length > 0) return yield* refuse(failures.join("\n"))
})

export const addMachine = Effect.fnUntraced(function* (options: Options) {
  const wanted = options.name === undefined ? undefined : yield* checkName(options.name)
  yield* startOrReload
  const own = yield* callBroker(Identify, { as: "hub" })
  const { id, name, dial, notes } = yield* enrolOther(options, {
    role: "member",
    id: own.id,
    name: wanted,
    hosts: options.hosts,
  })
  yield* callBroker(AddMember, { id, name, dial })
  yield* callBroker(AwaitLink, { name })
  yield* print(`✓ ${name} is a member of this hub.`, ...notes)
  yield* offerService
  yield* print(`From the phone, /attach lists its terminals, and /create @${name} starts an agent there.`)
})
