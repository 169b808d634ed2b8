// Makes a component whose code is loaded when it is first shown.
import type { FunctionComponent, VNode } from "preact"
import { useEffect, useState } from "preact/hooks"

const Failed = (): VNode => (
  <p class="empty" role="alert">
    This part of the page did not load.{" "}
    <button type="button" class="button" onClick={() => location.reload()}>
      Reload
    </button>
  </p>
)

/** `StandIn` shows until the code is here, and for good if it cannot be loaded. */
export const lazy = <Props extends object>(
  load: () => Promise<FunctionComponent<Props>>,
  StandIn?: FunctionComponent<Props>,
): FunctionComponent<Props> => {
  let Loaded: FunctionComponent<Props> | undefined
  return (props) => {
    const [outcome, setOutcome] = useState<"loaded" | "failed">()
    useEffect(() => {
      if (Loaded) return setOutcome("loaded")
      load().then(
        (component) => {
          Loaded = component
          setOutcome("loaded")
        },
        () => setOutcome("failed"),
      )
    }, [])
    if (Loaded) return <Loaded {...props} />
    if (StandIn) return <StandIn {...props} />
    return outcome === "failed" ? <Failed /> : null
  }
}
