// What forms and buttons share when they ask the broker for something.
import { useRef, useState } from "preact/hooks"
import { explain } from "../Broker.ts"

interface Action {
  readonly isBusy: boolean
  /** Why the last try failed. */
  readonly problem: string
  readonly run: (work: () => Promise<unknown>) => void
}

/** Runs one request at a time, so that a double tap starts nothing twice. */
export const useAction = (): Action => {
  const [state, setState] = useState({ isBusy: false, problem: "" })
  const isRunning = useRef(false)
  const finish = (problem: string): void => {
    isRunning.current = false
    setState({ isBusy: false, problem })
  }
  const run = (work: () => Promise<unknown>): void => {
    if (isRunning.current) return
    isRunning.current = true
    setState({ isBusy: true, problem: "" })
    work().then(
      () => finish(""),
      (error: unknown) => finish(explain(error)),
    )
  }
  return { ...state, run }
}

/** A form's submit handler. It passes on a reader of the form's fields. */
export const submitted =
  (use: (field: (name: string) => string, form: HTMLFormElement) => void) =>
  (event: Event): void => {
    event.preventDefault()
    const form = event.currentTarget as HTMLFormElement
    const data = new FormData(form)
    use((name) => (data.get(name) as string | null) ?? "", form)
  }
