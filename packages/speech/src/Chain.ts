// Chooses which providers to use, and tries them in order.
import { refuse } from "@c3/util/Refusal"
import { Clock, Effect, Either } from "effect"
import { type Attempt, failed, type ProviderFailed } from "./Http.ts"
import { type Access, accessTo, type Service, switchOf } from "./Services.ts"
import type { Direction, Variables } from "./Variables.ts"

export interface Provider {
  readonly name: string
  /** Other names that a chain may use, such as the Go C3's. */
  readonly aliases?: ReadonlyArray<string>
  readonly service?: Service
  readonly model: string
  /** How long a short note may take, apart from the limit for the whole chain. */
  readonly timeoutSeconds?: number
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

const normalise = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "")

export const findProvider = <P extends Provider>(all: ReadonlyArray<P>, typed: string): P | undefined =>
  all.find(({ name, aliases = [] }) =>
    [name, ...aliases].some((known) => normalise(known) === normalise(typed)),
  )

export const unknownProvider = (all: ReadonlyArray<Provider>, where: string): string =>
  `${where} is not a provider that c3 knows. Choose from: ${all.map(({ name }) => name).join(", ")}.`

export const splitList = (text: string): ReadonlyArray<string> => text.split(/[\s,;，]+/).filter(Boolean)

/** The name of one of a provider's own settings, such as `C3_STT_GEMINI_MODEL`. */
export const settingOf = (direction: Direction, { name }: Provider, setting: "MODEL" | "VOICE"): string =>
  `C3_${direction}_${name.replaceAll("-", "_")}_${setting}`.toUpperCase()

/** Adds to a refusal of the model or the voice how to choose another. */
const explain = (
  direction: Direction,
  provider: Provider,
  model: string,
  failure: ProviderFailed,
): string => {
  const { refused, message } = failure
  if (refused === undefined) return message.replace(/\.$/, "")
  const setting = refused === "model" ? "MODEL" : "VOICE"
  const what = refused === "model" ? `${message} ${model}` : message
  const command = `c3 setup ${direction} ${provider.name} --${refused} ${setting}`
  return `${what}. To change ${settingOf(direction, provider, setting)}, run \`${command}\``
}

/** With an order, only the providers it names are used: a misspelt one never lets audio go somewhere else. */
export const resolveChain = <P extends Provider>(
  all: ReadonlyArray<P>,
  order: string | undefined,
  variables: Variables,
) => {
  const named = order ? splitList(order).map((name) => findProvider(all, name)) : [...all]
  const chosen = new Set(named.filter((provider) => provider !== undefined))
  const assess = (provider: P): Readiness => {
    const { name, service } = provider
    const source = service && variables.source(switchOf(service))
    if (service && !source) return { name, state: "not set up", detail: `needs ${switchOf(service)}` }
    if (!chosen.has(provider)) return { name, state: "not in the chain", detail: "", source }
    const access = service && accessTo(service, variables)
    if (access && Either.isLeft(access)) return { name, state: "broken", detail: access.left, source }
    // The address is shown, since it may have been set for another program.
    const at = access && variables.source(service.url) ? `, at ${new URL(access.right.base).host}` : ""
    return { name, state: "ready", detail: service ? `${switchOf(service)} from ${source}${at}` : "", source }
  }
  const providers = [...new Set([...chosen, ...all])].map(assess)
  const usable = [...chosen].filter((_, index) => providers[index]?.state === "ready")
  const problems = [...variables.problems]
  const unknownAt = named.findIndex((it) => !it)
  if (unknownAt >= 0) problems.push(unknownProvider(all, `Name ${unknownAt + 1} in the chain`))
  for (const { state, detail } of providers) if (state === "broken") problems.push(detail)
  for (const { name, state, detail } of order && usable.length === 0 ? providers.slice(0, chosen.size) : [])
    if (state === "not set up") problems.push(`${name} ${detail}.`)
  return { usable, providers, problems, variables }
}

/** A provider that hung is tried last for this long, so that it does not cost every note its deadline. */
const TRY_LAST_MS = 300_000

/** The runner returns the first provider's result that succeeds, or refuses with every reason. */
export const makeChainRunner = (direction: Direction) => {
  const hungUntil = new Map<string, number>()
  return Effect.fnUntraced(function* <P extends Provider, A>(
    { usable, problems, variables }: ReturnType<typeof resolveChain<P>>,
    budgetSeconds: number,
    run: (provider: P, access: Access, model: string) => Attempt<A>,
  ) {
    const started = yield* Clock.currentTimeMillis
    const hasHung = ({ name }: P): number => Number((hungUntil.get(name) ?? 0) > started)
    const ordered = usable.toSorted((left, right) => hasHung(left) - hasHung(right))
    const failures: Array<string> = []
    for (const provider of ordered) {
      const { name, service, timeoutSeconds = Infinity } = provider
      const now = yield* Clock.currentTimeMillis
      const left = Math.max(0, started + budgetSeconds * 1000 - now)
      // Half of what is left is always kept for the providers that follow.
      const duration = Math.min(timeoutSeconds * 1000, provider === ordered.at(-1) ? left : left / 2)
      const onTimeout = (): ProviderFailed => {
        hungUntil.set(name, now + duration + TRY_LAST_MS)
        return failed(`no answer within ${Math.round(duration / 1000)} s`)
      }
      // A provider is usable only if its service's variables are valid.
      const access = service ? Either.getOrThrow(accessTo(service, variables)) : { base: "" }
      const model = variables.get(settingOf(direction, provider, "MODEL")) ?? provider.model
      const result = yield* Effect.either(
        Effect.timeoutFail(run(provider, access, model), { duration, onTimeout }),
      )
      if (Either.isRight(result))
        return { ...result.right, provider: name, warnings: [...failures, ...problems] }
      failures.push(`${name}: ${explain(direction, provider, model, result.left)}.`)
    }
    return yield* refuse(failures.join(" "))
  })
}
