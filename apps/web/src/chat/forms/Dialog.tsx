// Shows the dialog that was asked for.
import type { VNode } from "preact"
import { useAction } from "../views/Actions.ts"
import { closeForm, type Form } from "../views/Forms.tsx"
import { AgentForm } from "./AgentForm.tsx"
import { AttachForm } from "./AttachForm.tsx"
import { ManageForm } from "./ManageForm.tsx"
import { Sheet } from "./Sheet.tsx"
import { SteerForm } from "./SteerForm.tsx"
import { TaskForm } from "./TaskForm.tsx"

const Confirm = ({ title, detail, verb, isSafe, run: act }: Extract<Form, { kind: "confirm" }>): VNode => {
  const { isBusy, problem, run } = useAction()
  return (
    <Sheet title={title} problem={problem}>
      <p>{detail}</p>
      <button
        type="button"
        class={`button ${isSafe ? "primary" : "danger"}`}
        disabled={isBusy}
        onClick={() => run(() => act().then(closeForm))}
      >
        {verb}
      </button>
    </Sheet>
  )
}

export const Dialog = ({ form }: { readonly form: Form }): VNode => {
  switch (form.kind) {
    case "attach":
      return <AttachForm conversation={form.conversation} />
    case "agent":
      return <AgentForm conversation={form.conversation} />
    case "task":
      return <TaskForm />
    case "steer":
      return <SteerForm route={form.conversation} />
    case "manage":
      return <ManageForm id={form.conversation} />
    case "confirm":
      return <Confirm {...form} />
  }
}
