// The dialogs that send a review's comments, and that commit, push, merge or discard what it shows.
import type { CloseTask, Outcome, PreviewShipping, SendComments, Ship, Summary, Target } from "@c3/review/Api"
import { count } from "@c3/util/Text"
import type { ComponentChildren, VNode } from "preact"
import { useState } from "preact/hooks"
import { explain, Refused } from "../Broker.ts"
import { chat } from "../Chat.ts"
import { Sheet } from "../forms/Sheet.tsx"
import { operateOn, shownMachine } from "../Machines.ts"
import { IconButton } from "../views/Icon.tsx"
import { Link } from "../views/Text.tsx"
import type { Drafts } from "./Drafts.ts"
import { useLoaded } from "./Hooks.ts"
import { Counts, Waiting } from "./Parts.tsx"
import { visible } from "./Rows.ts"
import "./sheets.css"

/** Longer than the broker lets hooks run. */
const PATIENCE_MS = 30 * 60_000
const UNKNOWN = "The connection was lost, so this may or may not have happened. The chat says how it ended."

interface Props {
  readonly target: Target
  readonly view: string
  readonly summary: Summary
  /** `outcome` is absent if nothing was tried. */
  readonly onClose: (outcome?: Outcome) => void
}

/** Runs one action at a time, and keeps how it ended. */
const useAction = (lost = UNKNOWN) => {
  const [state, setState] = useState<Outcome | "running">()
  const run = (action: (signal: AbortSignal) => Promise<Outcome>): void => {
    setState("running")
    action(AbortSignal.timeout(PATIENCE_MS)).then(setState, (error: unknown) =>
      setState({ isDone: false, text: error instanceof Refused ? error.message : lost || explain(error) }),
    )
  }
  return { run, isRunning: state === "running", outcome: state === "running" ? undefined : state }
}

const Result = ({ isDone, text, output, url }: Outcome): VNode => (
  <div class={`rv-result ${isDone ? "" : "rv-failed"}`} role="alert">
    <p>{text}</p>
    {url && <Link url={url}>{url}</Link>}
    {output && <pre>{output}</pre>}
  </div>
)

/** A dialog's one button. */
const Action = (props: {
  readonly look?: string
  readonly disabled?: boolean
  readonly onClick: () => void
  readonly children: ComponentChildren
}): VNode => (
  <div class="rv-actions">
    <button
      type="button"
      class={`button ${props.look ?? "primary"}`}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      {props.children}
    </button>
  </div>
)

const Ended = ({
  title,
  outcome,
  onClose,
}: Pick<Props, "onClose"> & { title: string; outcome: Outcome }): VNode => (
  <Sheet
    title={title}
    onClose={() => onClose(outcome)}
    footer={<Action onClick={() => onClose(outcome)}>Done</Action>}
  >
    <Result {...outcome} />
  </Sheet>
)

export const CommentsSheet = ({
  target,
  drafts,
  onClose,
}: Pick<Props, "target" | "onClose"> & { readonly drafts: Drafts }): VNode => {
  const { key, comments, note } = drafts
  const { run, isRunning, outcome } = useAction("")
  const send = (): void =>
    run(async () => {
      const text = await operateOn(shownMachine())<typeof SendComments>("review/comments", {
        target,
        key,
        comments,
        note,
      })
      drafts.forget(drafts)
      chat.notify(text)
      onClose({ isDone: true, text })
      return { isDone: true, text }
    })
  const actions = (
    <Action disabled={isRunning || (comments.length === 0 && note.trim() === "")} onClick={send}>
      {isRunning ? "Sending…" : `Send to the ${"task" in target ? "task" : "agent"}`}
    </Action>
  )
  return (
    <Sheet title="Your comments" onClose={() => onClose()} footer={actions}>
      {comments.map((comment) => (
        <div class="rv-listed">
          <div>
            <b>
              {visible(comment.path)}:{comment.line}
            </b>
            <span class="rv-quoted">{comment.code.trim()}</span>
            <p>{comment.text}</p>
          </div>
          <IconButton
            icon="close"
            label={`Delete the comment on line ${comment.line}`}
            onClick={() => drafts.write(comment, "")}
          />
        </div>
      ))}
      <label>
        Anything else
        <textarea
          rows={2}
          value={note}
          onInput={({ currentTarget }) => drafts.setNote(currentTarget.value)}
        />
      </label>
      {outcome && <Result {...outcome} />}
    </Sheet>
  )
}

const SHIPPING = {
  commit: { title: "Commit", field: "Message", button: "Commit", running: "Committing…" },
  pr: { title: "Pull request", field: "Title", button: "Push and open", running: "Pushing…" },
}

export const ShipSheet = ({
  target,
  view,
  action,
  onClose,
}: Props & { readonly action: keyof typeof SHIPPING }): VNode => {
  const { title, field, button, running } = SHIPPING[action]
  const [all, setAll] = useState(false)
  const [typed, setTyped] = useState<string>()
  const { run, isRunning, outcome } = useAction()
  const loaded = useLoaded(
    () => operateOn(shownMachine())<typeof PreviewShipping>("review/preview", { target, view, action, all }),
    [all],
  )
  if (outcome?.isDone) return <Ended title={title} outcome={outcome} onClose={onClose} />

  const preview = loaded.value
  const message = typed ?? preview?.message ?? ""
  const ship = (): void =>
    run(async (signal) => {
      const ended = await operateOn(shownMachine())<typeof Ship>(
        "review/ship",
        { plan: preview?.plan ?? "", message },
        signal,
      )
      // A preview works once, so another try needs a new one.
      if (!ended.isDone) loaded.reload()
      return ended
    })
  const actions = loaded.problem ? (
    <Action onClick={() => onClose({ isDone: false, text: "" })}>Refresh the changes</Action>
  ) : (
    <Action disabled={isRunning || loaded.isLoading || message.trim() === ""} onClick={ship}>
      {isRunning ? running : button}
    </Action>
  )
  return (
    <Sheet title={title} onClose={() => onClose(outcome)} footer={actions}>
      {outcome && <Result {...outcome} />}
      {loaded.problem ? <Result isDone={false} text={loaded.problem} /> : !preview && <Waiting {...loaded} />}
      {preview && (
        <>
          <b>{preview.heading}</b>
          <label>
            {field}
            <textarea
              rows={2}
              value={message}
              onInput={({ currentTarget }) => setTyped(currentTarget.value)}
            />
          </label>
          <ul>
            {preview.items.map((item) => (
              <li>{item}</li>
            ))}
          </ul>
          {preview.notes.map((note) => (
            <p>{note}</p>
          ))}
          {(preview.canTakeAll || all) && (
            <label class="rv-check">
              <input type="checkbox" checked={all} disabled={isRunning} onChange={() => setAll(!all)} />
              Include what is not staged
            </label>
          )}
        </>
      )}
    </Sheet>
  )
}

export const CloseSheet = ({
  view,
  summary,
  action,
  onClose,
}: Props & { readonly action: "merge" | "discard" }): VNode => {
  const { run, isRunning, outcome } = useAction()
  const [title, running] = action === "merge" ? ["Merge", "Merging…"] : ["Discard", "Discarding…"]
  if (outcome) return <Ended title={title} outcome={outcome} onClose={onClose} />
  const close = (): void =>
    run(async (signal) => ({
      isDone: true,
      text: await operateOn(shownMachine())<typeof CloseTask>("review/close", { view, action }, signal),
    }))
  const actions = (
    <Action look={action === "merge" ? "primary" : "danger"} disabled={isRunning} onClick={close}>
      {isRunning ? running : title}
    </Action>
  )
  return (
    <Sheet title={title} onClose={() => onClose()} footer={actions}>
      <b>
        {summary.title}: {count(summary.files, "file")} <Counts {...summary} />
      </b>
      <p>
        {action === "merge"
          ? "This merges the work that you see into your checkout, if your commit hooks allow it. Nothing is pushed."
          : "The work goes to c3's trash, which keeps it for 30 days."}
      </p>
    </Sheet>
  )
}
