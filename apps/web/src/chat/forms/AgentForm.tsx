// The form that creates an agent.
import type { AgentChoices, CreateAgent } from "@c3/overview/Api"
import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { go } from "../Address.ts"
import { operate, type OutputOf } from "../Broker.ts"
import { submitted, useAction } from "../views/Actions.ts"
import { closeForm } from "../views/Forms.tsx"
import { Sheet } from "./Sheet.tsx"

export const AgentForm = ({ conversation }: { readonly conversation: number | undefined }): VNode => {
  const { isBusy, problem, run } = useAction()
  const [choices, setChoices] = useState<OutputOf<typeof AgentChoices>>()
  const [folder, setFolder] = useState("")
  // The form works without them.
  useEffect(
    () => void operate<typeof AgentChoices>("overview/choices", {}).then(setChoices, () => undefined),
    [],
  )
  const create = submitted((field) =>
    run(async () => {
      const input = {
        folder,
        name: field("name"),
        runner: field("runner") || undefined,
        purpose: field("purpose"),
        conversation,
      }
      const opened = await operate<typeof CreateAgent>("overview/create", input)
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
          {choices?.folders.map((it) => (
            <button key={it} type="button" aria-pressed={it === folder} onClick={() => setFolder(it)}>
              {it}
            </button>
          ))}
        </div>
        <label>
          Name (optional)
          <input name="name" placeholder="The folder's name" autoCapitalize="off" autoComplete="off" />
        </label>
        {choices && choices.runners.length > 1 && (
          <label>
            Coding agent
            <select name="runner">
              {choices.runners.map(({ name, label }) => (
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
