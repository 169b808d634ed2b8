// The form that starts a task.
import type { StartTask } from "@c3/overview/Api"
import type { VNode } from "preact"
import { chat } from "../Chat.ts"
import { machineName, operateOn } from "../Machines.ts"
import { submitted, useAction } from "../views/Actions.ts"
import { closeForm, openForm } from "../views/Forms.tsx"
import { Sheet } from "./Sheet.tsx"

/** A stray tap outside the form closes it, and must not cost what was typed. */
let goal = ""

export const TaskForm = (): VNode => {
  const { isBusy, problem, run } = useAction()
  const agents = chat.overview?.agents ?? []
  const start = submitted((field) =>
    run(async () => {
      const [agent, machine] = JSON.parse(field("agent")) as [string, string?]
      const { note } = await operateOn(machine)<typeof StartTask>("overview/start", { agent, goal })
      goal = ""
      closeForm()
      chat.notify(note)
    }),
  )
  if (agents.length === 0)
    return (
      <Sheet title="New task">
        <p class="hint">A task is done by an agent, and there is none yet.</p>
        <button type="button" class="button primary" onClick={() => openForm({ kind: "agent" })}>
          Create an agent
        </button>
      </Sheet>
    )
  return (
    <Sheet title="New task" problem={problem}>
      <p class="hint">
        In a git repository it works on a copy of the last commit. Your files change only when you merge its
        work.
      </p>
      <form onSubmit={start}>
        <label>
          Agent
          <select name="agent">
            {agents.map(({ name, folder, machine }) => (
              <option key={`${machine}/${name}`} value={JSON.stringify(machine ? [name, machine] : [name])}>
                {[name, machineName(machine), folder].filter(Boolean).join(" · ")}
              </option>
            ))}
          </select>
        </label>
        <label>
          What to do
          <textarea
            rows={5}
            defaultValue={goal}
            onInput={({ currentTarget }) => (goal = currentTarget.value)}
            required
          />
        </label>
        <button type="submit" class="button primary" disabled={isBusy}>
          Start
        </button>
      </form>
    </Sheet>
  )
}
