// Says what to do in a conversation that is empty, or in which nothing answers.
import type { Conversation } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { labelIn } from "./Conversations.tsx"
import { openForm } from "./Forms.tsx"

interface Props {
  readonly conversation: Conversation
  readonly isEmpty: boolean
}

export const NextStep = ({ conversation, isEmpty }: Props): VNode | null => {
  const { id, state, machine, attachAs } = conversation
  const label = labelIn(conversation)
  if (state === "away")
    return (
      <div class={`welcome ${isEmpty ? "" : "after"}`}>
        <h2>{machine} is away</h2>
        <p>What you write waits until it is back.</p>
      </div>
    )
  if (label !== undefined || state === "asleep")
    return isEmpty ? (
      <div class="welcome">
        <h2>{label ?? "Your agent"} is ready</h2>
        <p>
          Write to it below. For commands, type <code>/</code>.
        </p>
      </div>
    ) : null
  // A task's card can wait in a conversation that has no agent, and must stay the last thing in it.
  if (state === "waiting for you") return null
  return (
    <div class={`welcome ${isEmpty ? "" : "after"}`}>
      <h2>No agent is here yet</h2>
      <p>What you write waits until one joins.</p>
      <p class="actions">
        <button
          type="button"
          class="button primary"
          onClick={() => openForm({ kind: "attach", conversation: id })}
        >
          Attach a terminal
        </button>
        <button type="button" class="button" onClick={() => openForm({ kind: "agent", conversation: id })}>
          New agent
        </button>
      </p>
      <p>
        Or type <code>/c3:attach {attachAs}</code> in Claude Code. Tell any other agent{" "}
        <code>attach to c3 {attachAs}</code>.
      </p>
    </div>
  )
}
