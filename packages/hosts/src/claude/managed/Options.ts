// What c3 lays over the person's own Claude Code settings. It only ever takes permissions away.
import type { ModelInfo } from "@anthropic-ai/claude-agent-sdk"
import type { Launch } from "@c3/core/ports/Runner"
import { ON_WINDOWS } from "@c3/util/system/Platform"
import { Effect, Predicate, Schema } from "effect"
import { table } from "../../shared/FolderSettings.ts"
import type { QueryOptions } from "./Arguments.ts"
import { optional } from "./Query.ts"
import type { Sandbox } from "./Sandbox.ts"
import type { HostQuery } from "./StreamJson.ts"

/** A rule takes a gitignore pattern, in which `//` starts at the root. */
const denials = (path: string): ReadonlyArray<string> => {
  const posix = ON_WINDOWS ? `/${path.replace(":", "").replaceAll("\\", "/")}` : path
  const pattern = `/${posix.replace(/[\\*?[\]]/g, "\\$&")}`
  return ["Read", "Edit"].flatMap((tool) => [`${tool}(${pattern})`, `${tool}(${pattern}/**)`])
}

export const isEffort = Schema.is(Schema.Literal("low", "medium", "high", "xhigh", "max"))

export const optionsFor = (
  { program, model, effort, persona, resume, tools, budget, skipFolderSettings }: Launch,
  denied: ReadonlyArray<string>,
  sandbox: Sandbox | undefined,
): QueryOptions => ({
  permissionMode: "default",
  env: {
    CLAUDE_CODE_ENABLE_TODO_TOOLS: program.env.CLAUDE_CODE_ENABLE_TODO_TOOLS ?? "1",
    ...sandbox?.variables,
  },
  includePartialMessages: true,
  // So that `/rewind` at the desk covers turns from the chat too.
  enableFileCheckpointing: true,
  // A snapshot would keep the persona that the conversation began with.
  systemPrompt: {
    type: "preset",
    preset: "claude_code",
    snapshot: false,
    ...((persona || sandbox?.note) && { append: [persona, sandbox?.note].filter(Boolean).join("\n\n") }),
  },
  toolConfig: { askUserQuestion: { previewFormat: "markdown" } },
  settings: {
    // The installed plugin would bring a second copy of c3's tools.
    enabledPlugins: { "c3@c3": false },
    // The model enters plan mode by itself, which must not leave approvals to the host's classifier.
    useAutoModeDuringPlan: false,
    permissions: { deny: denied.flatMap(denials) },
    ...(sandbox && { sandbox: sandbox.settings }),
  },
  // The sandbox would move with it.
  ...(sandbox && { disallowedTools: ["EnterWorktree"] }),
  ...(isEffort(effort) && { effort }),
  ...(model && { model }),
  ...(budget && { maxBudgetUsd: budget.usd }),
  ...(resume && { resume: resume.conversation, forkSession: resume.fork }),
  ...((skipFolderSettings || !tools) && { settingSources: ["user"] }),
  ...(tools
    ? { mcpServers: { c3: { ...tools, args: [...tools.args], env: { ...tools.env }, alwaysLoad: true } } }
    : { tools: [], strictMcpConfig: true }),
})

/** A resumed conversation keeps the model that it last had, whatever the person's settings say. */
export const restoreDefaultModel = Effect.fnUntraced(function* (
  query: HostQuery,
  { program }: Launch,
  models: ReadonlyArray<ModelInfo>,
) {
  const { effective, applied } = table(yield* optional(() => query.getSettings()))
  const { env, model } = table(effective)
  const wanted = [table(env).ANTHROPIC_MODEL, program.env.ANTHROPIC_MODEL, model]
    .filter(Boolean)
    .find(Predicate.isString)
  const resolved = models.find(({ value }) => value === (wanted ?? "default"))?.resolvedModel ?? wanted
  if (resolved === undefined || resolved !== table(applied).model)
    yield* Effect.tryPromise(() => query.setModel(wanted))
})
