import type { Message } from "@c3/core/ports/Message"
import type { Place } from "@c3/core/ports/Route"
import { review } from "@c3/review/Feature"
import { work } from "@c3/work/Feature"
import { jobs } from "@c3/work/jobs/Feature"
import { Effect } from "effect"
import { vi } from "vitest"
import { settle } from "../Idle.ts"
import { eventually } from "../Waiting.ts"
import { makeAgentBroker } from "./AgentBroker.ts"
import { PLACES, type Post } from "./FakeChannel.ts"
import { folderAt, repositoryAt } from "./Repository.ts"
import type { TurnEnd } from "./ScriptedRunner.ts"

/** Tasks on real git and a scripted runner, with the agent `pear`. `settings` is the config's `tasks` key. */
export const makeTaskBroker = Effect.fnUntraced(function* (
  settings: object = {},
  { git = true, agents = {} } = {},
) {
  vi.stubEnv("GIT_CONFIG_GLOBAL", "/dev/null")
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1")
  const broker = yield* makeAgentBroker(agents, [work, review, { tables: jobs.tables }], { tasks: settings })
  const { channel, script, project } = broker

  // Git takes real time, so these wait for what it leads to.
  const until = <A>(check: () => A | Promise<A>) =>
    Effect.promise(() =>
      eventually(check, { timeoutMs: 15_000 }).catch((error: Error) => {
        throw new Error([error.message, ...channel.posts.map(({ text }) => text)].join("\n---\n"))
      }),
    ).pipe(Effect.zipLeft(settle))
  const read = new Set()
  /** The first post that matches, of those not given before. */
  const post = (pattern: string | RegExp) =>
    Effect.tap(
      until(() => channel.posts.find((it) => !read.has(it) && it.text.match(pattern))),
      (found) => read.add(found),
    )
  /** The next session that has been given its prompt. */
  const turn = (pattern: string | RegExp = "") =>
    Effect.map(
      until(() => script.sessions.find((it) => !read.has(it) && it.inputs[0]?.text.match(pattern))),
      (session) => {
        read.add(session)
        return Object.assign(session, {
          told: session.inputs[0]?.text,
          ...folderAt(session.launch.program.cwd),
        })
      },
    )
  const ask = Effect.fnUntraced(function* (
    text: string,
    place: Place = PLACES.api,
    fields: Partial<Message> = {},
  ) {
    const { id } = yield* broker.say(text, { place, ...fields })
    return (yield* until(() => channel.posts.find(({ replyTo }) => replyTo === id))).text
  })
  const addAgent = (name: string, cwd = project) => ask(`/create ${name} ${cwd}`, PLACES.general)

  const repo = git ? repositoryAt(project) : folderAt(project)
  yield* addAgent("pear")
  return {
    ...broker,
    repo,
    until,
    post,
    turn,
    ask,
    addAgent,
    reply: ({ id }: Post, text: string, place: Place = PLACES.api) =>
      ask(text, place, { replyTo: { id, author: "c3", text: "" } }),
    /** What `c3 history --json` prints, oldest first. */
    list: ({ loops = false } = {}) =>
      Effect.map(broker.cli(loops ? "loop-list" : "history", { json: true }), (text) =>
        (JSON.parse(text) as Array<unknown>).toReversed(),
      ),
    /** Plays a turn that writes these files. */
    work: (files: Record<string, string> = {}, text = "Finished.", rest: TurnEnd = {}) =>
      Effect.tap(turn(), (session) => (session.write(files), session.finish(text, rest))),
  }
})

export const labels = ({ content }: Post) =>
  (content.buttons ?? []).flat().map(({ text }) => text.replace(/^\S+ /, ""))
