// Lists the open terminals, and attaches the one that is tapped.
import type { AttachTerminal } from "@c3/overview/Api"
import type { VNode } from "preact"
import { go } from "../Address.ts"
import { chat } from "../Chat.ts"
import { operateOn } from "../Machines.ts"
import { MachineTag } from "../overview/Rows.tsx"
import { useAction } from "../views/Actions.ts"
import { closeForm } from "../views/Forms.tsx"
import { Icon } from "../views/Icon.tsx"
import { Sheet } from "./Sheet.tsx"

export const AttachForm = ({ conversation }: { readonly conversation: number | undefined }): VNode => {
  const { isBusy, problem, run } = useAction()
  const terminals = (chat.overview?.entries ?? []).filter(({ terminal, where }) => terminal && !where?.isWeb)
  const attach = (terminal: string, leaves: number | undefined, machine: string | undefined): void =>
    run(async () => {
      const opened = await operateOn(machine)<typeof AttachTerminal>("overview/attach", {
        terminal,
        leaves,
        conversation,
      })
      closeForm()
      go({ screen: "chat", id: opened.conversation })
    })
  return (
    <Sheet title="Attach a terminal" problem={problem}>
      {terminals.length === 0 && (
        <p class="hint">
          No terminal is free. Start your coding agent on your computer, and it appears here.
        </p>
      )}
      <div>
        {terminals.map(({ key, title, state, detail, where, terminal, machine }) => (
          <button
            key={key}
            type="button"
            class="choice"
            disabled={isBusy}
            onClick={() => attach(terminal ?? "", where?.route, machine)}
          >
            <Icon icon="terminal" />
            <span class="who">
              <b>
                {title}
                <MachineTag machine={machine} />
              </b>
              <small>
                {state} · {detail}
              </small>
              {where && <small>It will leave {where.name} on Telegram</small>}
            </span>
          </button>
        ))}
      </div>
    </Sheet>
  )
}
