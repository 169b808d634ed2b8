// The overview's rows: a terminal, an agent or a task, and a schedule.
import type { AttachTerminal, CancelJob, CancelTask, Entry, Scheduled, Where } from "@c3/overview/Api"
import { count } from "@c3/util/Text"
import type { ComponentChildren, VNode } from "preact"
import { go, hrefOf } from "../Address.ts"
import { chat } from "../Chat.ts"
import { machineName, operateOn } from "../Machines.ts"
import { momentOf } from "../Times.ts"
import { useAction } from "../views/Actions.ts"
import { openForm } from "../views/Forms.tsx"
import { IconButton, IconLink } from "../views/Icon.tsx"
import { Link } from "../views/Text.tsx"

/** By default it shows the name of the place. */
export const WhereLink = ({
  where,
  children,
}: {
  readonly where: Where
  readonly children?: ComponentChildren
}): VNode =>
  where.isWeb ? (
    <a href={hrefOf({ screen: "chat", id: where.route })}>{children ?? where.name}</a>
  ) : (
    <>
      <Link url={where.link}>{children ?? where.name}</Link> <small class="tag">Telegram</small>
    </>
  )

export const MachineTag = ({ machine }: Pick<Entry, "machine">): VNode | null => {
  const name = machineName(machine)
  return name === undefined ? null : (
    <>
      {" "}
      <small class="tag machine">{name}</small>
    </>
  )
}

/** Tells two buttons apart where machines have things of one name. */
const qualified = (title: string, machine: string | undefined): string =>
  machine ? `${title} on ${machine}` : title

const Attach = ({
  terminal,
  title,
  machine,
}: Pick<Entry, "title" | "machine"> & { readonly terminal: string }): VNode => {
  const { isBusy, run } = useAction()
  const attach = async (): Promise<void> => {
    const { conversation } = await operateOn(machine)<typeof AttachTerminal>("overview/attach", { terminal })
    go({ screen: "chat", id: conversation })
  }
  return (
    <button
      type="button"
      class="button"
      aria-label={`Attach ${title}`}
      disabled={isBusy}
      onClick={() => run(() => chat.attempt(attach))}
    >
      Attach
    </button>
  )
}

const Actions = ({ entry }: { readonly entry: Entry }): VNode | null => {
  const { stage, goal = "", task, terminal, machine, where, hasFolder } = entry
  const title = qualified(entry.title, machine)
  if (task) {
    // Approving takes and answers what cancelling does.
    const act = (name: string) => () =>
      operateOn(machine)<typeof CancelTask>(name, {
        task: task.id,
        version: task.version,
      }).then(({ note }) => chat.notify(note))
    const cancel = (): void =>
      openForm({
        kind: "confirm",
        title: `Stop ${title}?`,
        detail: goal,
        verb: "Stop it",
        run: act("overview/cancel"),
      })
    const approve = (): void =>
      openForm({
        kind: "confirm",
        title: `Approve ${title}?`,
        detail: `It ends as done: ${goal}`,
        verb: "Approve it",
        isSafe: true,
        run: act("overview/approve"),
      })
    return (
      <>
        {stage === "waiting" && <IconButton icon="check" label={`Approve ${title}`} onClick={approve} />}
        {task.changes && (
          <a
            class="button"
            aria-label={`Review ${title}`}
            href={hrefOf({ screen: "diff", task: task.id, machine })}
          >
            Review
          </a>
        )}
        {task.isActive && <IconButton icon="stop" label={`Stop ${title}`} look="solid" onClick={cancel} />}
      </>
    )
  }
  if (terminal && !where) return <Attach terminal={terminal} title={title} machine={machine} />
  return where && hasFolder ? (
    <IconLink
      icon="diff"
      label={`Changes in ${title}`}
      href={hrefOf({ screen: "diff", route: where.route })}
    />
  ) : null
}

export const EntryRow = ({ entry }: { readonly entry: Entry }): VNode => {
  const { stage, title, state, detail, goal, todos, since, where, task } = entry
  return (
    <li>
      <div class="row-text">
        <h3>
          {where ? <WhereLink where={where}>{title}</WhereLink> : title}
          <MachineTag machine={entry.machine} />
        </h3>
        {goal && <p class="goal">{goal}</p>}
        <p class="presence" data-stage={stage} data-standing={state}>
          <b>{state}</b>
          {since !== undefined && ` · ${momentOf(since)}`}
          {task?.changes && (
            <>
              {` · ${count(task.changes.files, "file")} `}
              <span class="plus">+{task.changes.added}</span>{" "}
              <span class="minus">−{task.changes.removed}</span>
            </>
          )}
          {detail && ` · ${detail}`}
        </p>
        {todos && (
          <p class="todos">
            <progress max={todos.total} value={todos.done} aria-label="Steps done" />
            <span>{[`${todos.done} of ${todos.total}`, todos.doing].filter(Boolean).join(" · ")}</span>
          </p>
        )}
      </div>
      <Actions entry={entry} />
    </li>
  )
}

export const ScheduleRow = ({ schedule }: { readonly schedule: Scheduled }): VNode => {
  const { id, kind, text, repeats, nextAt, problem, machine, where } = schedule
  const cancel = (): void =>
    openForm({
      kind: "confirm",
      title: `Cancel this ${kind}?`,
      detail: text,
      verb: "Cancel it",
      run: () => operateOn(machine)<typeof CancelJob>("overview/unschedule", { job: id }),
    })
  return (
    <li>
      <div class="row-text">
        <h3>
          <WhereLink where={where} />
          <MachineTag machine={machine} />
        </h3>
        <p class="goal">{text}</p>
        <p class="presence">
          <b>{problem ?? momentOf(nextAt)}</b> · {[kind, repeats].filter(Boolean).join(" · ")}
        </p>
      </div>
      <IconButton icon="close" label={qualified(`Cancel ${kind} ${id}`, machine)} onClick={cancel} />
    </li>
  )
}
