// The page's addresses. Each names a screen, so that a reload, a link and Back all lead to the same place.

/** Whose files a screen shows: a task's if it has one, or else those of the session in a conversation or topic. */
export interface Source {
  readonly route?: number | undefined
  readonly task?: number | undefined
  /** The member that has the task. */
  readonly machine?: string | undefined
}

export type Address =
  | { readonly screen: "overview" }
  | { readonly screen: "chat"; readonly id: number }
  | (Source & {
      readonly screen: "diff" | "files"
      readonly path?: string | undefined
    })

export const OVERVIEW: Address = { screen: "overview" }

export const hrefOf = (address: Address): string => {
  if (address.screen === "overview") return "#/"
  if (address.screen === "chat") return `#/chat/${address.id}`
  const { screen, ...fields } = address
  const given = Object.entries(fields).filter(([, value]) => value !== undefined)
  return `#/${screen}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`
}

const numberIn = (text: string | null | undefined): number | undefined =>
  /^\d{1,15}$/.test(text ?? "") ? Number(text) : undefined

/** Anything that it does not know is the overview. */
export const addressOf = (hash: string): Address => {
  const [, screen, rest] = /^#\/(\w+)[/?]?(.*)$/.exec(hash) ?? []
  const id = numberIn(rest)
  if (screen === "chat" && id !== undefined) return { screen, id }
  if (screen !== "diff" && screen !== "files") return OVERVIEW
  const query = new URLSearchParams(rest)
  const [route, task] = ["route", "task"].map((name) => numberIn(query.get(name)))
  const [machine, path] = ["machine", "path"].map((name) => query.get(name) ?? undefined)
  return { screen, route, task, machine, path }
}

export const go = (address: Address): void => location.assign(hrefOf(address))
