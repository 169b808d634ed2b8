// Chat commands, their buttons, and their registry.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import type { Button, Content, Shown } from "../ports/Content.ts"
import type { Message } from "../ports/Message.ts"
import type { Route } from "../ports/Route.ts"
import type { Subject } from "./Subjects.ts"

export interface Invocation {
  readonly route: Route
  readonly message: Message
  /** What follows the name, trimmed. */
  readonly args: string
  /** The `Shown.version` of the button that was tapped. */
  readonly shown?: string | undefined
}

/** The one declaration of a chat command. It feeds the channel's menu, `/help` and the reference. */
export interface Command<R = never> {
  /** Lower case, with `_` between words. */
  readonly name: string
  readonly synonyms?: ReadonlyArray<string>
  /** The arguments, as `/help` shows them. */
  readonly usage?: string
  /** One short line. */
  readonly summary: string
  /** More for `/help NAME`, with an example. */
  readonly details?: string
  /** The `/help` page that lists it. Commands with none are on the first page, and in the channel's menu. */
  readonly section?: string
  /** A later page that lists this first-page command again. */
  readonly alsoIn?: string
  /** Commands are for operators unless this is set. */
  readonly forMembers?: boolean
  /** It acts on the conversation at once, so it says when it has passed a message that is still being prepared. */
  readonly overtakes?: boolean
  /** It only shows things. When another subject has answered, its own refusal is left out. */
  readonly isReport?: boolean
  /** It starts at once, while earlier commands still run. */
  readonly urgent?: boolean
  /** It also runs from a caption, once the files are downloaded. Pass them on with `withContext`. */
  readonly takesFiles?: boolean
  /** The route's later messages wait until it returns, so fork anything slow. The result is posted. */
  run(invocation: Invocation): Effect.Effect<Content | undefined, Refusal, R>
}

/** For a command that changes something and takes no arguments, so that words after it are not dropped unseen. */
export const requireAlone = (name: string, { args }: Invocation): Effect.Effect<void, Refusal> =>
  args === ""
    ? Effect.void
    : refuse(`Nothing was done, since /${name} cannot use the words after it. Send /${name} alone.`)

const BUTTON_PREFIX = "c3:/"

/** Stands between a button's command line and its version. Nobody can type it. */
const VERSION_MARK = "\x1f"

/** A button that runs a command as the operator who taps it. The line and the version have 60 bytes at most. */
export const commandButton = (text: string, line: `/${string}`, shows?: Shown): Button => ({
  text,
  data: BUTTON_PREFIX + line.slice(1) + (shows ? VERSION_MARK + shows.version : ""),
  ...(shows && { shows }),
})

export const buttonCommand = (data: string): string | undefined =>
  data.startsWith(BUTTON_PREFIX) ? `/${data.slice(BUTTON_PREFIX.length).split(VERSION_MARK)[0]}` : undefined

export const buttonVersion = ({ event }: Message): string | undefined =>
  event?.kind === "tap" ? event.data.split(VERSION_MARK)[1] : undefined

/** True for a tap on a button that showed another version than this, or none. A typed command is never outdated. */
export const isOutdated = ({ message, shown }: Invocation, version: string): boolean =>
  message.event?.kind === "tap" && shown !== version

/**
 * Returns the command line that an operator's reply, or message in the DM, stands for, if any. It runs inside
 * intake's transaction, so it must be quick.
 */
export type Shortcut<R = never> = (
  route: Route,
  message: Message,
) => Effect.Effect<string | undefined, never, R>

const normalise = (name: string): string => name.toLowerCase().replace(/[-‐‑–—]/g, "_")

const make = Effect.sync(() => {
  const byName = new Map<string, Command>()
  const shortcuts: Array<Shortcut> = []
  const subjects: Array<Subject> = []
  return {
    register: (...commands: ReadonlyArray<Command>) =>
      Effect.sync(() => {
        for (const command of commands)
          for (const name of [command.name, ...(command.synonyms ?? [])]) {
            if (byName.has(name)) throw new Error(`Two commands are named /${name}`)
            byName.set(name, command)
          }
      }),
    addShortcut: (shortcut: Shortcut) => Effect.sync(() => shortcuts.push(shortcut)),
    addSubject: (subject: Subject) => Effect.sync(() => subjects.push(subject)),
    shortcuts: (): ReadonlyArray<Shortcut> => shortcuts,
    /** The least specific first. */
    subjects: (): ReadonlyArray<Subject> => subjects,
    all: (): ReadonlyArray<Command> => [...new Set(byName.values())],
    /** Undefined for any text that is not a known command, which then goes to the session. */
    parse: (text: string) => {
      const [head, name] = /^\s*\/([\w‐‑–—-]{1,40})(?:[.!?]{1,3}\s*$|(?=\s|$))/.exec(text) ?? []
      const command = name === undefined ? undefined : byName.get(normalise(name))
      return command && { command, args: text.slice(head?.length).trim() }
    },
  }
})

/** `Broker.ts` fills it from the features' operations. */
export class Commands extends Context.Tag("c3/core/Commands")<
  Commands,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Commands, make)
}
