// The web chat and its overview in the test's own process, with scripted sessions, a scripted runner and real git.
import { away } from "@c3/away/Feature"
import { awayOnMachines } from "@c3/away/machines/Feature"
import { controls } from "@c3/controls/Feature"
import type { SessionInfo } from "@c3/core/ports/Session"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import type { Feature } from "@c3/core/runtime/Feature"
import { overview } from "@c3/overview/Feature"
import { overviewOnMachines } from "@c3/overview/machines/Feature"
import { review } from "@c3/review/Feature"
import { speech } from "@c3/speech/Feature"
import { MakeLink } from "@c3/webchat/Api"
import { webchat } from "@c3/webchat/Feature"
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { workOnMachines } from "@c3/work/machines/Feature"
import { messaging } from "@c3/work/messaging/Feature"
import { Effect, Schema } from "effect"
import { vi } from "vitest"
import { makeAgentBroker } from "./AgentBroker.ts"
import { makeHub } from "./Machines.ts"
import { freeAddress, WebClient } from "./WebChat.ts"

const FEATURES = [speech, webchat, controls, work, review, messaging, jobs, away, overview]

/** `web` is the config's `channels.web`, or false to leave the web chat off. */
export const makeWebBroker = Effect.fnUntraced(function* (
  web: object | false = {},
  keys: object = {},
  features: ReadonlyArray<Partial<Feature>> = FEATURES,
) {
  vi.stubEnv("GIT_CONFIG_GLOBAL", "/dev/null")
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1")
  const listen = yield* Effect.promise(freeAddress)
  const broker = yield* makeAgentBroker({}, features, {
    ...(web && { channels: { web: { listen, ...web } } }),
    ...keys,
  })
  const link = Effect.suspend(() => broker.get(Endpoints).call(MakeLink.name, { print: true })).pipe(
    Effect.map((made) => Schema.decodeUnknownSync(MakeLink.output)(made).link ?? ""),
    Effect.orDie,
  )
  return {
    ...broker,
    /** A new login link. */
    link,
    /** A client with a login of its own. */
    logIn: Effect.flatMap(link, (made) => {
      const client = new WebClient(`http://${listen}`)
      return Effect.as(
        Effect.promise(() => client.logIn(made)),
        client,
      )
    }),
    /** A terminal that is attached to a new conversation with this name. */
    terminalIn: Effect.fnUntraced(function* (name: string, info: Partial<SessionInfo> = {}) {
      const session = yield* broker.session(name, { label: "Claude Code", cwd: `/projects/${name}`, ...info })
      yield* session.attach("", { name, group: "browser", create: true })
      return Object.assign(session, { route: session.connection.session.route ?? 0 })
    }),
  }
})

/** A hub that serves the web chat, and a way to give it members, which serve none. */
export const makeWebHub = (web: object = {}, keys: object = {}) => {
  let made = 0
  return makeHub((own) =>
    makeWebBroker(made++ === 0 && web, keys, [
      ...own,
      ...FEATURES,
      workOnMachines,
      awayOnMachines,
      overviewOnMachines,
    ]),
  )
}
