// The life of a route's managed session, as a state machine. Only its `RouteAgent` applies these transitions.
import { Data } from "effect"
import type { Agent } from "../Agents.ts"
import type { Failure } from "./Recovery.ts"
import type { RunningAgent } from "./RunningAgent.ts"

interface Running {
  readonly instance: RunningAgent
  /** When the host last reported anything. */
  readonly activeAt: number
  readonly backgroundWork: boolean
  readonly contextPercent: number | undefined
  /** When a new process replaces it: once its turn is over, or once its background work is too. */
  readonly retires: "never" | "afterWork" | "afterTurn"
}

export type AgentState = Data.TaggedEnum<{
  Stopped: {}
  Starting: { readonly agent: Agent; readonly waitsForTrust: boolean }
  Idle: Running
  InTurn: Running & { readonly since: number }
  /** One of c3's own controls is running, such as compacting. */
  InControl: Running
  /** It takes no more messages, and is about to be closed. */
  Failed: Running & { readonly failure: Failure }
  Closing: { readonly instance: RunningAgent }
}>
export const AgentState = Data.taggedEnum<AgentState>()

export type AgentEvent = Data.TaggedEnum<{
  StartBegan: { readonly agent: Agent }
  TrustAwaited: { readonly waiting: boolean }
  Started: { readonly instance: RunningAgent }
  /** The host reported something. */
  Heard: {}
  TurnBegan: {}
  TurnEnded: { readonly backgroundWork: boolean; readonly contextPercent: number | undefined }
  ControlBegan: {}
  ControlEnded: { readonly instance: RunningAgent }
  Compacted: {}
  Retired: { readonly when: "afterWork" | "afterTurn" }
  Broke: { readonly failure: Failure }
  CloseBegan: {}
  /** The process is gone, or never started. */
  Closed: {}
}>
export const AgentEvent = Data.taggedEnum<AgentEvent>()

export type RunningState = Extract<AgentState, Running>

export const isRunning = (state: AgentState): state is RunningState => "activeAt" in state

/** Messages wait. */
export const isBusy = ({ _tag }: AgentState): boolean => _tag === "InTurn" || _tag === "InControl"

export const mustRetire = ({ retires, backgroundWork }: RunningState): boolean =>
  retires === "afterTurn" || (retires === "afterWork" && !backgroundWork)

const runningOf = ({ instance, activeAt, backgroundWork, contextPercent, retires }: Running): Running => ({
  instance,
  activeAt,
  backgroundWork,
  contextPercent,
  retires,
})

/** The first cause stands, unless it is a mere crash and the runner then says why. */
const isBetterCause = (failure: Failure, known: Failure): boolean =>
  known.error.reason === "crashed" && failure.error.reason !== "crashed"

const whileRunning = (state: RunningState, event: AgentEvent, now: number): AgentState => {
  const running = { ...runningOf(state), activeAt: now }
  switch (event._tag) {
    case "Heard":
      return { ...state, activeAt: now }
    case "TurnBegan":
      return state._tag === "Failed" ? state : AgentState.InTurn({ ...running, since: now })
    case "TurnEnded": {
      const { backgroundWork, contextPercent = state.contextPercent } = event
      const ended = state._tag === "InTurn" ? AgentState.Idle(running) : state
      return { ...ended, backgroundWork, contextPercent }
    }
    case "ControlBegan":
      return state._tag === "Idle" ? AgentState.InControl(running) : state
    case "ControlEnded":
      return state._tag === "InControl" && state.instance === event.instance
        ? AgentState.Idle(running)
        : state
    case "Compacted":
      return { ...state, contextPercent: undefined }
    case "Retired":
      return state.retires === "afterTurn" ? state : { ...state, retires: event.when }
    case "Broke":
      return state._tag === "Failed" && !isBetterCause(event.failure, state.failure)
        ? state
        : AgentState.Failed({ ...running, failure: event.failure })
    case "CloseBegan":
      return AgentState.Closing({ instance: state.instance })
    case "StartBegan":
    case "TrustAwaited":
    case "Started":
    case "Closed":
      return state
  }
}

/** An event that does not apply to the state leaves it as it is. */
export const nextAgentState = (state: AgentState, event: AgentEvent, now: number): AgentState => {
  if (isRunning(state)) return whileRunning(state, event, now)
  if (event._tag === "Closed") return AgentState.Stopped()
  if (state._tag === "Stopped" && event._tag === "StartBegan")
    return AgentState.Starting({ agent: event.agent, waitsForTrust: false })
  if (state._tag !== "Starting") return state
  if (event._tag === "TrustAwaited") return { ...state, waitsForTrust: event.waiting }
  if (event._tag !== "Started") return state
  const { instance } = event
  return AgentState.Idle({
    instance,
    activeAt: now,
    backgroundWork: false,
    contextPercent: undefined,
    retires: "never",
  })
}
