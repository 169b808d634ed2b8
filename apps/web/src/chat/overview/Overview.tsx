// The home screen: what needs the person, what has finished, what runs, and what is scheduled.
import type { Entry, MemberState, Overview as Data } from "@c3/overview/Api"
import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import { chat } from "../Chat.ts"
import { TapGuard } from "../TapGuard.ts"
import { momentOf } from "../Times.ts"
import { openForm } from "../views/Forms.tsx"
import { Icon, IconButton } from "../views/Icon.tsx"
import { ZoneNote } from "../views/ZoneNote.tsx"
import { Card } from "./Card.tsx"
import { EntryRow, ScheduleRow } from "./Rows.tsx"

interface SectionProps {
  readonly title: string
  readonly count: number
  readonly children: ComponentChildren
}

const Section = ({ title, count, children }: SectionProps): VNode | null =>
  count === 0 ? null : (
    <section aria-label={title}>
      <h2>
        {title} <span>{count}</span>
      </h2>
      {children}
    </section>
  )

const summaryOf = ({ cards, entries }: Data): string => {
  const at = (stage: Entry["stage"]): number => entries.filter((it) => it.stage === stage).length
  const waiting = cards.length + at("waiting")
  const parts = [
    waiting > 0 ? `${waiting} ${waiting === 1 ? "needs" : "need"} you` : "Nothing needs you",
    at("finished") > 0 && `${at("finished")} finished`,
    at("running") > 0 && `${at("running")} running`,
  ]
  return parts.filter(Boolean).join(" · ")
}

const MachineNote = ({ name, state, since }: MemberState): VNode | null =>
  state === "connected" ? null : (
    <p class="overview-note">
      <b>{name}</b>{" "}
      {state === "unreadable"
        ? "has not said what it is doing. If this lasts, update c3 on both machines."
        : since === undefined
          ? "has not connected yet."
          : `has been away since ${momentOf(since)}. Its work shows when it is back.`}
    </p>
  )

const Sections = ({ cards, entries, schedules }: Data): VNode => {
  const section = (title: string, stage: Entry["stage"], first: ReadonlyArray<VNode> = []): VNode => {
    const own = entries.filter((it) => it.stage === stage)
    return (
      <Section title={title} count={own.length + first.length}>
        {first}
        {own.length > 0 && (
          <ul class="rows">
            {own.map((entry) => (
              <EntryRow key={entry.key} entry={entry} />
            ))}
          </ul>
        )}
      </Section>
    )
  }
  return (
    <>
      <div>
        {section(
          "Needs you",
          "waiting",
          cards.map((card) => <Card key={`${card.machine}/${card.id}`} card={card} />),
        )}
        {section("Finished", "finished")}
      </div>
      <div>
        {section("Running", "running")}
        {section("Idle", "ready")}
        <Section title="Scheduled" count={schedules.length}>
          <ul class="rows">
            {schedules.map((schedule) => (
              <ScheduleRow key={`${schedule.machine}/${schedule.id}`} schedule={schedule} />
            ))}
          </ul>
        </Section>
        {entries.every(({ state }) => state === "No agent") && (
          <p class="overview-note">
            Your work will show here. Start a coding agent in a terminal and it appears by itself, or tap New
            agent.
          </p>
        )}
        <ZoneNote />
      </div>
    </>
  )
}

export const Overview = ({ onMenu }: { readonly onMenu: () => void }): VNode => {
  const scroller = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => {
    const guard = new TapGuard(scroller.current as HTMLElement)
    guard.check()
    return () => guard.close()
  }, [])
  const { overview } = chat
  return (
    <main class="screen">
      <header>
        <IconButton icon="menu" label="Menu" look="narrow-only" onClick={onMenu} />
        <div class="who">
          <h1>Overview</h1>
          <small>{overview && chat.connection === "connected" ? summaryOf(overview) : "Connecting…"}</small>
        </div>
      </header>
      <div class="overview" ref={scroller}>
        <div class="starts">
          <button type="button" class="button primary" onClick={() => openForm({ kind: "task" })}>
            <Icon icon="plus" />
            New task
          </button>
          <button type="button" class="button" onClick={() => openForm({ kind: "agent" })}>
            New agent
          </button>
          <button
            type="button"
            class="button"
            aria-label="Attach a terminal"
            onClick={() => openForm({ kind: "attach" })}
          >
            <Icon icon="terminal" />
            Attach
          </button>
        </div>
        {overview?.machines?.members.map((it) => (
          <MachineNote key={it.name} {...it} />
        ))}
        <div class="sections">{overview && <Sections {...overview} />}</div>
      </div>
    </main>
  )
}
