// The form that creates an agent.
import type { AgentChoices, CreateAgent } from "@c3/overview/Api"
import type { VNode } from "preact"
import { useState } from "preact/hooks"
import { go } from "../Address.ts"
import { chat } from "../Chat.ts"
import { machineOf, operateOn } from "../Machines.ts"
import { useLoaded } from "../review/Hooks.ts"
import { submitted, useAction } from "../views/Actions.ts"
import { closeForm } from "../views/Forms.tsx"
import { Sheet } from "./Sheet.tsx"

export const AgentForm = ({ conversation }: { readonly conversation: number | undefined }): VNode => {
  const { isBusy, problem, run } = useAction()
  const [folder, setFolder] = useState("")
  const [machine, setMachine] = useState(() => machineOf({ route: conversation }))
  const machines = chat.overview?.machines
  // The form works without them.
  const choices = useLoaded(() => operateOn(machine)<typeof AgentChoices>("overview/choices", {}), [machine])
  const { folders = [], runners = [] } = (!choices.isLoading && choices.value) || {}
  const create = submitted((field) =>
    run(async () => {
      const input = {
        folder,
        name: field("name"),
        runner: field("runner") || undefined,
        purpose: field("purpose"),
        conversation,
      }
      const opened = await operateOn(machine)<typeof CreateAgent>("overview/create", input)
      closeForm()
      go({ screen: "chat", id: opened.conversation })
    }),
  )
  return (
    <Sheet title="New agent" problem={problem}>
      <p class="hint">
        c3 starts it whenever it has a message or a task. It asks before it changes anything.
      </p>
      <form onSubmit={create}>
        {machines && (
          <label>
            Machine
            <select
              value={machine ?? ""}
              onChange={({ currentTarget }) => setMachine(currentTarget.value || undefined)}
            >
              <option value="">{machines.own}</option>
              {machines.members.map(({ name, state }) => (
                <option key={name} value={name} disabled={state === "away"}>
                  {state === "away" ? `${name} (away)` : name}
                </option>
              ))}
            </select>
          </label>
        )}
        <label>
          Folder
          <input
            value={folder}
            onInput={({ currentTarget }) => setFolder(currentTarget.value)}
            placeholder="~/projects/api"
            autoCapitalize="off"
            autoComplete="off"
            spellcheck={false}
            required
          />
        </label>
        <div class="pills" role="group" aria-label="Recent folders">
          {folders.map((it) => (
            <button key={it} type="button" aria-pressed={it === folder} onClick={() => setFolder(it)}>
              {it}
            </button>
          ))}
        </div>
        <label>
          Name (optional)
          <input name="name" placeholder="The folder's name" autoCapitalize="off" autoComplete="off" />
        </label>
        {runners.length > 1 && (
          <label>
            Coding agent
            <select name="runner">
              {runners.map(({ name, label }) => (
                <option value={name}>{label}</option>
              ))}
            </select>
          </label>
        )}
        <label>
          What it is for (optional)
          <input name="purpose" autoComplete="off" />
        </label>
        <button type="submit" class="button primary" disabled={isBusy}>
          Create
        </button>
      </form>
    </Sheet>
  )
}
