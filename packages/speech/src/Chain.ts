import { refuse } from "@c3/util/Refusal"
import { Clock, Duration, Effect, Either } from "effect"
import { failed, type ProviderFailed } from "./Http.ts"
import { accessTo, type Service, switchOf } from "./Services.ts"
import type { Direction, Variables } from "./Variables.ts"

export interface Provider {
  readonly name: string
  /** Other names that a chain may use, such as the Go C3's. */
  readonly aliases?: ReadonlyArray<string>
  readonly service?: Service
}

/** A provider's place in the chain, for `c3 stt check` and `c3 doctor`. */
export interface Readiness {
  readonly name: string
  /** `ready` means that it would be tried. Nothing is sent to find out more. */
  readonly state: "ready" | "not set up" | "not in the chain" | "broken"
  readonly detail: string
  /** Where its key, or its address, was found. */
  readonly source?: string | undefined
}

export interface Chain<P> {
  /** Those to try, in order. */
  readonly usable: ReadonlyArray<P>
  readonly providers: ReadonlyArray<Readiness>
  readonly problems: ReadonlyArray<string>
}

const fold = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "")

export const findProvider = <P extends Provider>(all: ReadonlyArray<P>, typed: string): P | undefined =>
  all.find(({ name, aliases = [] }) => [name, ...aliases].some((known) => fold(known) === fold(typed)))

export const unknownProvider = (all: ReadonlyArray<Provider>, where: string): string =>
  `${where} is not a provider that c3 knows. Choose from: ${all.map(({ name }) => name).join(", ")}.`

export const splitList = (text: string): ReadonlyArray<string> => text.split(/[\s,;，]+/).filter(Boolean)

/** The name of one of a provider's own settings, such as `C3_STT_GEMINI_MODEL`. */
export const settingOf = (direction: Direction, { name }: Provider, setting: "MODEL" | "VOICE"): string =>
  `C3_${direction}_${name.replaceAll("-", "_")}_${setting}`.toUpperCase()

/** Adds to a refusal of the model or the voice how to choose another. */
export const withAdvice =
  (direction: Direction, provider: Provider, model: string) =>
  (failure: ProviderFailed): ProviderFailed => {
    const { refused, message } = failure
    if (refused === undefined) return failure
    const [what, setting] =
      refused === "model" ? [`${message} ${model}`, "MODEL" as const] : [message, "VOICE" as const]
    const command = `c3 setup ${direction} ${provider.name} --${refused} ${setting}`
    return failed(`${what}. To change ${settingOf(direction, provider, setting)}, run \`${command}\``)
  }

/** With an order, only the providers it names are used: a misspelt one never lets audio go somewhere else. */
export const resolveChain = <P extends Provider>(
  all: ReadonlyArray<P>,
  order: string | undefined,
  variables: Variables,
): Chain<P> => {
  const named: ReadonlyArray<P | undefined> = order
    ? splitList(order).map((name) => findProvider(all, name))
    : all
  const chosen = new Set(named.filter((provider) => provider !== undefined))
  const assess = (provider: P): Readiness => {
    const { name, service } = provider
    const source = service && variables.source(switchOf(service))
    if (service && !source) return { name, state: "not set up", detail: `needs ${switchOf(service)}` }
    if (!chosen.has(provider)) return { name, state: "not in the chain", detail: "", source }
    const access = service && accessTo(service, variables)
    if (access && Either.isLeft(access)) return { name, state: "broken", detail: access.left, source }
    // An address set for some other program's sake should not go unnoticed.
    const at = access && variables.source(service.url) ? `, at ${new URL(access.right.base).host}` : ""
    return { name, state: "ready", detail: service ? `${switchOf(service)} from ${source}${at}` : "", source }
  }
  const providers = [...new Set([...chosen, ...all])].map(assess)
  const usable = [...chosen].filter((_, index) => providers[index]?.state === "ready")
  const wanting = order && usable.length === 0 ? providers.slice(0, chosen.size) : []
  return {
    usable,
    providers,
    problems: [
      ...variables.problems,
      ...(named.includes(undefined)
        ? [unknownProvider(all, `Name ${named.findIndex((it) => !it) + 1} in the chain`)]
        : []),
      ...providers.flatMap(({ state, detail }) => (state === "broken" ? [detail] : [])),
      ...wanting.flatMap(({ name, state, detail }) => (state === "not set up" ? [`${name} ${detail}.`] : [])),
    ],
  }
}

/** A provider that hung is tried last for this long, so that it does not cost every note its deadline. */
const SIDELINED = Duration.minutes(5)

export interface Attempt<A> {
  readonly name: string
  readonly patienceMs: number
  readonly run: Effect.Effect<A, ProviderFailed>
}

/** Makes a runner that gives the first attempt to succeed, or else a refusal with every reason. */
export const makeFallThrough = () => {
  const hungUntil = new Map<string, number>()
  return Effect.fnUntraced(function* <A>(attempts: ReadonlyArray<Attempt<A>>, budgetMs: number) {
    const started = yield* Clock.currentTimeMillis
    const lateness = ({ name }: Attempt<A>): number => ((hungUntil.get(name) ?? 0) > started ? 1 : 0)
    const ordered = attempts.toSorted((left, right) => lateness(left) - lateness(right))
    const failures: Array<string> = []
    for (const attempt of ordered) {
      const { name, patienceMs, run } = attempt
      const now = yield* Clock.currentTimeMillis
      const left = Math.max(0, started + budgetMs - now)
      // Half of what is left is always kept for the providers that follow.
      const duration = Math.min(patienceMs, attempt === ordered.at(-1) ? left : left / 2)
      const onTimeout = (): ProviderFailed => {
        hungUntil.set(name, now + duration + Duration.toMillis(SIDELINED))
        return failed(`no answer within ${Math.round(duration / 1000)} s`)
      }
      const result = yield* Effect.either(Effect.timeoutFail(run, { duration, onTimeout }))
      if (Either.isRight(result)) return { value: result.right, provider: name, failures }
      failures.push(`${name}: ${result.left.message.replace(/\.$/, "")}.`)
    }
    return yield* refuse(failures.join(" "))
  })
}
