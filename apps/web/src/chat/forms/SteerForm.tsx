// Shows a conversation's mode, model and context, and changes the first two.
import type { ChangeSteering, ReadSteering, Steering } from "@c3/controls/Api"
import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { chat } from "../Chat.ts"
import { machineOf, operateOn } from "../Machines.ts"
import { useAction } from "../views/Actions.ts"
import { Icon } from "../views/Icon.tsx"
import { Sheet } from "./Sheet.tsx"

export const SteerForm = ({ route }: { readonly route: number }): VNode => {
  const { isBusy, problem, run } = useAction()
  /** As it was when the choices were read, so that a tap reaches only that session. */
  const [offered, setOffered] = useState<typeof Steering.Type | null>()
  const [machine] = useState(() => machineOf({ route }))
  const [note, setNote] = useState<string>()
  useEffect(
    () =>
      run(() =>
        operateOn(machine)<typeof ReadSteering>("controls/read", { route, choices: true }).then(setOffered),
      ),
    [],
  )
  const now = chat.overview?.steering[route] ?? offered
  const change = (wanted: Pick<typeof ChangeSteering.input.Encoded, "mode" | "model" | "effort">): void =>
    run(async () => {
      const changed = await operateOn(machine)<typeof ChangeSteering>("controls/change", {
        route,
        version: offered?.version ?? "",
        ...wanted,
      })
      setNote(changed.note)
    })
  const choice = (label: string, hint: string | undefined, isChosen: boolean, onClick: () => void): VNode => (
    <button
      key={label}
      type="button"
      class="choice"
      aria-pressed={isChosen}
      disabled={isBusy}
      onClick={onClick}
    >
      <span class="who">
        <b>{label}</b>
        {hint && <small>{hint}</small>}
      </span>
      {isChosen && <Icon icon="check" />}
    </button>
  )
  const efforts = offered?.models.find(({ id }) => id === now?.model?.id)?.efforts ?? []
  return (
    <Sheet title={now?.label ?? "Model and mode"} problem={problem} note={note}>
      {now?.contextPercent !== undefined && (
        <label>
          {now.contextPercent}% of its context is used
          <progress max={100} value={now.contextPercent} />
        </label>
      )}
      {offered === undefined && isBusy && <p class="hint">Asking for its choices…</p>}
      {offered === null && <p class="hint">Nothing answers here now.</p>}
      {offered && (
        <>
          <div role="group" aria-label="Mode">
            <h3>Mode</h3>
            {offered.modes.map(({ id, label, hint }) =>
              choice(label, hint, id === now?.mode, () => change({ mode: id })),
            )}
            {offered.whyNoModes && <p class="hint">{offered.whyNoModes}</p>}
          </div>
          <div role="group" aria-label="Model">
            <h3>Model</h3>
            {offered.models.map(({ id, label }) =>
              choice(label, undefined, id === now?.model?.id, () => change({ model: id })),
            )}
            {offered.whyNoModels && <p class="hint">{offered.whyNoModels}</p>}
          </div>
          {efforts.length > 0 && (
            <div class="pills" role="group" aria-label="Effort">
              <h3>Effort</h3>
              {efforts.map((effort) => (
                <button
                  key={effort}
                  type="button"
                  aria-pressed={effort === now?.effort}
                  disabled={isBusy}
                  onClick={() => change({ effort })}
                >
                  {effort}
                </button>
              ))}
            </div>
          )}
        </>
      )}
    </Sheet>
  )
}
