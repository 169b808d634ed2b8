// Hooks that the review screens share.
import type { RefObject } from "preact"
import { useEffect, useState } from "preact/hooks"
import { explain } from "../Broker.ts"

/** Far enough ahead that a fast scroll finds its lines drawn. */
const LOOK_AHEAD = "1500px 0px"

/** False until the element first comes near the screen. */
export const useWasNear = (element: RefObject<HTMLElement | null>, atOnce = false): boolean => {
  const [wasNear, setWasNear] = useState(atOnce)
  useEffect(() => {
    const { current } = element
    if (wasNear || !current) return undefined
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setWasNear(true),
      { root: current.closest(".rv-scroll"), rootMargin: LOOK_AHEAD },
    )
    observer.observe(current)
    return () => observer.disconnect()
  }, [wasNear])
  return wasNear
}

export interface Loaded<A> {
  /** The last value stays while the next one loads. */
  readonly value?: A | undefined
  readonly problem?: string
  readonly isLoading: boolean
  readonly reload: () => void
}

/** Loads again whenever `inputs` change. With no `load` it waits. */
export const useLoaded = <A>(
  load: (() => Promise<A>) | undefined,
  inputs: ReadonlyArray<unknown>,
): Loaded<A> => {
  const [state, setState] = useState<Omit<Loaded<A>, "reload">>({ isLoading: true })
  const [round, setRound] = useState(0)
  useEffect(() => {
    let isWanted = true
    setState(({ value }) => ({ value, isLoading: true }))
    load?.().then(
      (value) => isWanted && setState({ value, isLoading: false }),
      (error: unknown) => isWanted && setState({ problem: explain(error), isLoading: false }),
    )
    return () => void (isWanted = false)
  }, [round, load === undefined, ...inputs])
  return { ...state, reload: () => setRound((it) => it + 1) }
}
