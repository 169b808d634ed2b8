// The part of `codex app-server`'s protocol that c3 uses. A host test compares it with Codex's own schema.
import { Schema } from "effect"

const { Array: List, Boolean: Flag, Literal, Number: Count, String: Text, Struct, Union, Unknown } = Schema
const Maybe = <A, I>(schema: Schema.Schema<A, I>) => Schema.optional(Schema.NullOr(schema))
const Page = <A, I>(entry: Schema.Schema<A, I>) => Struct({ data: List(entry), nextCursor: Maybe(Text) })

export const RequestId = Union(Text, Count)
export type RequestId = typeof RequestId.Type

export const Change = Struct({
  path: Text,
  kind: Struct({ type: Text, move_path: Maybe(Text) }),
  diff: Text,
})
export type Change = typeof Change.Type

export const KnownItem = Union(
  Struct({
    type: Literal("userMessage"),
    id: Text,
    clientId: Maybe(Text),
    content: Schema.optional(List(Unknown)),
  }),
  Struct({ type: Literal("enteredReviewMode"), id: Text, review: Text }),
  Struct({ type: Literal("agentMessage", "plan"), id: Text, text: Text }),
  Struct({ type: Literal("commandExecution"), id: Text, command: Text, source: Schema.optional(Text) }),
  Struct({ type: Literal("fileChange"), id: Text, changes: List(Change), status: Schema.optional(Text) }),
  Struct({ type: Literal("mcpToolCall"), id: Text, server: Text, tool: Text }),
  Struct({ type: Literal("dynamicToolCall", "collabAgentToolCall"), id: Text, tool: Text }),
  Struct({ type: Literal("webSearch"), id: Text, query: Text }),
  Struct({ type: Literal("imageView"), id: Text, path: Text }),
)
/** A kind of item that c3 does not know must not spoil the turn around it. */
const OtherItem = Schema.transform(Struct({ id: Text }), Struct({ type: Literal("other"), id: Text }), {
  decode: ({ id }) => ({ type: "other" as const, id }),
  encode: ({ id }) => ({ id }),
})
export const Item = Union(KnownItem, OtherItem)
export type Item = typeof Item.Type

export const Turn = Struct({
  /** A UUIDv7, so a later turn's id sorts later. */
  id: Text,
  rootTurnId: Maybe(Text),
  status: Text,
  items: List(Item),
  error: Maybe(Struct({ message: Text, codexErrorInfo: Schema.optional(Unknown) })),
  startedAt: Maybe(Count),
  completedAt: Maybe(Count),
})
export type Turn = typeof Turn.Type

export const Status = Struct({ type: Text, activeFlags: Schema.optional(List(Text)) })
export type Status = typeof Status.Type

export const Thread = Struct({
  id: Text,
  cwd: Text,
  status: Status,
  ephemeral: Flag,
  source: Unknown,
  parentThreadId: Maybe(Text),
  agentNickname: Maybe(Text),
  model: Maybe(Text),
  /** Its record on disk. */
  path: Maybe(Text),
})
export type Thread = typeof Thread.Type

const Sandbox = Struct({
  type: Text,
  writableRoots: Schema.optional(List(Text)),
  networkAccess: Schema.optional(Unknown),
  excludeTmpdirEnvVar: Schema.optional(Flag),
  excludeSlashTmp: Schema.optional(Flag),
})
const settings = {
  approvalPolicy: Unknown,
  approvalsReviewer: Maybe(Text),
  activePermissionProfile: Maybe(Struct({ id: Text })),
  model: Schema.optional(Text),
}
const Collaboration = Struct({ mode: Text })
export const ThreadSettings = Struct({
  ...settings,
  sandboxPolicy: Sandbox,
  effort: Maybe(Text),
  collaborationMode: Schema.optional(Collaboration),
})
export type ThreadSettings = typeof ThreadSettings.Type

const Started = Struct({ ...settings, thread: Thread, sandbox: Sandbox, reasoningEffort: Maybe(Text) })
const Opened = Struct({
  ...Started.fields,
  collaborationMode: Maybe(Collaboration),
  initialTurnsPage: Maybe(Page(Turn)),
})

export const Input = Union(
  Struct({ type: Literal("text"), text: Text }),
  Struct({ type: Literal("localImage"), path: Text }),
  Struct({ type: Literal("skill"), name: Text, path: Text }),
)
export type Input = typeof Input.Type

const inThread = { threadId: Text }
const inTurn = { threadId: Text, turnId: Text }
const message = { threadId: Text, input: List(Input), clientUserMessageId: Text }
const paging = { cursor: Maybe(Text), limit: Maybe(Count) }
const Dictionary = <A, I>(value: Schema.Schema<A, I>) => Schema.Record({ key: Text, value })

/** What c3 sets on a thread that it runs itself. `config` is laid over the person's own. */
const overrides = {
  cwd: Maybe(Text),
  model: Maybe(Text),
  approvalPolicy: Maybe(Literal("on-request")),
  approvalsReviewer: Maybe(Literal("user")),
  permissions: Maybe(Text),
  developerInstructions: Maybe(Text),
  config: Maybe(Dictionary(Unknown)),
}
const Listed = Struct({ id: Text, cwd: Text, name: Maybe(Text), preview: Text, updatedAt: Count })
const newestFirst = { ...paging, sortKey: Literal("updated_at") }
const Window = Maybe(Struct({ usedPercent: Count, windowDurationMins: Maybe(Count), resetsAt: Maybe(Count) }))
const Limits = Struct({ limitId: Maybe(Text), primary: Window, secondary: Window })
export type Limits = typeof Limits.Type

const Model = Struct({
  model: Text,
  displayName: Text,
  hidden: Flag,
  isDefault: Flag,
  supportedReasoningEfforts: List(Struct({ reasoningEffort: Text })),
  defaultReasoningEffort: Text,
})
const ReviewTarget = Union(
  Struct({ type: Literal("uncommittedChanges") }),
  Struct({ type: Literal("custom"), instructions: Text }),
)

const call = <Params extends Schema.Struct.Fields, A, I>(params: Params, result: Schema.Schema<A, I>) => ({
  params: Struct(params),
  result,
})

/** What c3 asks of the server. */
export const Calls = {
  initialize: call(
    { clientInfo: Struct({ name: Text, version: Text }), capabilities: Struct({ experimentalApi: Flag }) },
    Unknown,
  ),
  "server/diagnostics": call({}, Struct({ process: Struct({ id: Count }) })),
  "config/read": call({ cwd: Text }, Struct({ config: Dictionary(Unknown) })),
  "hooks/list": call(
    { cwds: List(Text) },
    Struct({ data: List(Struct({ hooks: List(Struct({ key: Text, source: Text, currentHash: Text })) })) }),
  ),
  "account/read": call({}, Struct({ account: Maybe(Struct({ type: Text })), requiresOpenaiAuth: Flag })),
  "account/rateLimits/read": call(
    {},
    Struct({ rateLimits: Limits, rateLimitsByLimitId: Maybe(Dictionary(Limits)) }),
  ),
  "model/list": call({ ...paging, includeHidden: Flag }, Page(Model)),
  "skills/list": call(
    { cwds: List(Text), forceReload: Flag },
    Struct({ data: List(Struct({ skills: List(Struct({ name: Text, path: Text, enabled: Flag })) })) }),
  ),
  "review/start": call({ ...inThread, target: ReviewTarget }, Unknown),
  "command/exec": call(
    { command: List(Text), sandboxPolicy: Struct({ type: Literal("readOnly") }) },
    Struct({ exitCode: Count, stderr: Text }),
  ),
  "thread/shellCommand": call({ ...inThread, command: Text }, Unknown),
  "thread/loaded/list": call({}, Page(Text)),
  "thread/read": call({ ...inThread, includeTurns: Schema.optional(Flag) }, Struct({ thread: Thread })),
  "thread/resume": call(
    {
      ...inThread,
      ...overrides,
      excludeTurns: Flag,
      initialTurnsPage: Maybe(Struct({ limit: Count, itemsView: Literal("full") })),
    },
    Opened,
  ),
  "thread/start": call({ ...overrides, ephemeral: Flag }, Started),
  "thread/fork": call({ ...inThread, ...overrides, excludeTurns: Flag }, Started),
  "thread/settings/update": call(
    {
      ...inThread,
      sandboxPolicy: Maybe(Sandbox),
      permissions: Maybe(Text),
      approvalPolicy: Maybe(Literal("on-request", "untrusted")),
      approvalsReviewer: Maybe(Literal("user", "auto_review")),
      model: Maybe(Text),
      effort: Maybe(Text),
      collaborationMode: Maybe(
        Struct({
          mode: Literal("plan", "default"),
          settings: Struct({ model: Text, reasoning_effort: Maybe(Text) }),
        }),
      ),
    },
    Unknown,
  ),
  "thread/list": call(
    { ...newestFirst, cwd: Schema.optional(Text), modelProviders: List(Text) },
    Page(Listed),
  ),
  "thread/search": call(
    { ...newestFirst, searchTerm: Text },
    Page(Struct({ thread: Listed, snippet: Text })),
  ),
  "thread/backgroundTerminals/list": call(
    inThread,
    Page(Struct({ itemId: Text, processId: Text, command: Text })),
  ),
  "thread/backgroundTerminals/terminate": call(
    { ...inThread, processId: Text },
    Struct({ terminated: Flag }),
  ),
  "thread/unsubscribe": call(inThread, Unknown),
  "thread/compact/start": call(inThread, Unknown),
  "thread/turns/list": call({ ...inThread, ...paging, itemsView: Literal("notLoaded") }, Page(Turn)),
  "thread/items/list": call({ ...inTurn, ...paging }, Page(Struct({ item: Item }))),
  "thread/queue/add": call(message, Struct({ queuedSubmission: Struct({ id: Text }) })),
  "thread/queue/list": call(
    { ...inThread, ...paging },
    Page(Struct({ id: Text, clientUserMessageId: Text })),
  ),
  "thread/queue/delete": call({ ...inThread, queuedSubmissionId: Text }, Struct({ deleted: Flag })),
  "thread/queue/start": call({ ...inThread, queuedSubmissionId: Text }, Unknown),
  "turn/start": call(
    {
      ...message,
      additionalContext: Maybe(Dictionary(Struct({ kind: Literal("application"), value: Text }))),
    },
    Struct({ turn: Turn }),
  ),
  "turn/steer": call({ ...message, expectedTurnId: Text }, Unknown),
  "turn/interrupt": call(inTurn, Unknown),
}
export type Method = keyof typeof Calls
export type Params<M extends Method> = (typeof Calls)[M]["params"]["Type"]
export type Result<M extends Method> = (typeof Calls)[M]["result"]["Type"]

const frame = <M extends string, Fields extends Schema.Struct.Fields>(method: M, params: Fields) =>
  Struct({ method: Literal(method), params: Struct(params) })

const Tokens = Struct({
  totalTokens: Count,
  inputTokens: Count,
  cachedInputTokens: Count,
  outputTokens: Count,
})
export const TokenUsage = Struct({ total: Tokens, last: Tokens, modelContextWindow: Maybe(Count) })
export type TokenUsage = typeof TokenUsage.Type

/** The first three reach every client; the rest only a thread's subscribers. */
export const Notification = Union(
  frame("thread/started", { thread: Thread }),
  frame("thread/status/changed", { ...inThread, status: Status }),
  frame("thread/closed", inThread),
  frame("thread/settings/updated", { ...inThread, threadSettings: ThreadSettings }),
  frame("turn/plan/updated", { ...inTurn, plan: List(Struct({ step: Text, status: Text })) }),
  frame("thread/tokenUsage/updated", { ...inTurn, tokenUsage: TokenUsage }),
  frame("thread/goal/updated", { ...inThread, goal: Struct({ status: Text }) }),
  frame("thread/goal/cleared", inThread),
  frame("error", {
    ...inTurn,
    willRetry: Flag,
    error: Struct({ message: Text, additionalDetails: Maybe(Text) }),
  }),
  frame("turn/started", { ...inThread, turn: Turn }),
  frame("turn/completed", { ...inThread, turn: Turn }),
  frame("item/started", { ...inTurn, item: Item }),
  frame("item/completed", { ...inTurn, item: Item }),
  frame("item/agentMessage/delta", { ...inTurn, itemId: Text, delta: Text }),
  frame("serverRequest/resolved", { ...inThread, requestId: RequestId }),
)
export type Notification = typeof Notification.Type

/** It follows each request to the model, and names no thread. */
export const LimitsUpdate = frame("account/rateLimits/updated", { rateLimits: Limits })

const request = <M extends string, Fields extends Schema.Struct.Fields>(method: M, params: Fields) =>
  Struct({ id: RequestId, ...frame(method, params).fields })
const approval = { ...inTurn, itemId: Text, reason: Maybe(Text) }

/** What the server asks a person. */
export const ServerRequest = Union(
  request("item/commandExecution/requestApproval", {
    ...approval,
    kind: Maybe(Text),
    command: Maybe(Text),
    cwd: Maybe(Text),
    networkApprovalContext: Maybe(Struct({ host: Text, protocol: Text })),
    additionalPermissions: Schema.optional(Unknown),
    availableDecisions: Maybe(List(Unknown)),
    proposedExecpolicyAmendment: Maybe(List(Text)),
  }),
  request("item/fileChange/requestApproval", { ...approval, grantRoot: Maybe(Text) }),
  request("item/permissions/requestApproval", {
    ...approval,
    cwd: Text,
    permissions: Schema.Record({ key: Text, value: Unknown }),
  }),
  request("item/tool/requestUserInput", {
    ...inTurn,
    questions: List(
      Struct({
        id: Text,
        question: Text,
        isSecret: Maybe(Flag),
        options: Maybe(List(Struct({ label: Text, description: Text }))),
      }),
    ),
  }),
  request("mcpServer/elicitation/request", {
    ...inThread,
    turnId: Maybe(Text),
    serverName: Text,
    message: Maybe(Text),
    _meta: Schema.optional(Unknown),
  }),
)
export type ServerRequest = typeof ServerRequest.Type

export type Incoming = Notification | ServerRequest

export const threadOf = ({ params }: Incoming): string =>
  "thread" in params ? params.thread.id : params.threadId
