// Renames or archives a conversation.
import type { VNode } from "preact"
import { go, OVERVIEW } from "../Address.ts"
import { call } from "../Broker.ts"
import { chat } from "../Chat.ts"
import { submitted, useAction } from "../views/Actions.ts"
import { closeForm } from "../views/Forms.tsx"
import { Sheet } from "./Sheet.tsx"

export const ManageForm = ({ id }: { readonly id: number }): VNode => {
  const { isBusy, problem, run } = useAction()
  const { name = "", isArchived = false } = chat.conversations.find((it) => it.id === id) ?? {}
  const rename = submitted((field) =>
    run(() => call("rename", { conversation: id, name: field("name") }).then(closeForm)),
  )
  const archive = (): void =>
    run(async () => {
      await call("archive", { conversation: id, isArchived: !isArchived })
      closeForm()
      if (!isArchived) go(OVERVIEW)
    })
  return (
    <Sheet title="This conversation" problem={problem}>
      <form onSubmit={rename}>
        <label>
          Name
          <input name="name" defaultValue={name} maxLength={128} autoComplete="off" required />
        </label>
        <button type="submit" class="button primary" disabled={isBusy}>
          Rename
        </button>
      </form>
      <button type="button" class="button" disabled={isBusy} onClick={archive}>
        {isArchived ? "Take out of the archive" : "Archive"}
      </button>
      <p class="hint">
        An archived conversation keeps its messages and its agent, and comes back with the next answer or
        card.
      </p>
    </Sheet>
  )
}
