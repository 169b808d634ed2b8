// Declares a value that is stored for each route. Read and write it with `Routes.setting` and `Routes.setSetting`.
import { Schema } from "effect"

export interface RouteSetting<A> {
  /** Its name in the database, which never changes. */
  readonly key: string
  /** Undefined is a route with no row, and reads as the default. So does text that the schema rejects. */
  decode(text: string | undefined): A
  /** The default is stored as no row. */
  encode(value: A): string | undefined
}

/** Declare each once, in the module that owns it. */
export const routeSetting = <A, Default extends A | undefined>(
  key: string,
  schema: Schema.Schema<A, string>,
  fallback: Default,
): RouteSetting<A | Default> => {
  const encode = (value: A | undefined): string | undefined =>
    value === undefined ? undefined : Schema.encodeSync(schema)(value)
  return {
    key,
    decode: (text) => {
      const decoded = text === undefined ? undefined : Schema.decodeOption(schema)(text)
      return decoded?._tag === "Some" ? decoded.value : fallback
    },
    encode: (value) => {
      const text = encode(value)
      return text === encode(fallback) ? undefined : text
    },
  }
}

/** One of a few words. */
export const routeChoice = <const A extends string, const Default extends A | undefined>(
  key: string,
  choices: ReadonlyArray<A>,
  fallback: Default,
): RouteSetting<A | Default> => ({
  key,
  decode: (text) => choices.find((choice) => choice === text) ?? fallback,
  encode: (value) => (value === fallback ? undefined : value),
})

/** Off until it is turned on. */
export const routeSwitch = (key: string): RouteSetting<boolean> => ({
  key,
  decode: (text) => text !== undefined,
  encode: (isOn) => (isOn ? "on" : undefined),
})

// These are shared by several of core's folders.

/** Answers to turns typed at the desk are posted too. */
export const MIRROR = routeSwitch("mirror")
/** The folder of the last session that attached, and when it did. */
export const LAST_CWD = routeSetting("last_cwd", Schema.String, undefined)
export const LAST_ATTACHED_AT = routeSetting("last_attached_at", Schema.NumberFromString, undefined)
/** The folder whose fresh terminals take this route by themselves. */
export const HOME_OF = routeSetting("home_of", Schema.String, undefined)
