// `/commit` and `/pr`: each shows what it will do, and does that after a tap.
import { runIfHostHas } from "@c3/controls/HostCommands"
import { inPlace } from "@c3/core/outbound/InPlace"
import { Outbox } from "@c3/core/outbound/Outbox"
import { block, bold, type Button, buttonRows, type Content, prefaced, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { buttonCommand, commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { chatCommand, shortcut } from "@c3/core/runtime/Operation"
import { refuse } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { Effect } from "effect"
import type { Preview } from "../Api.ts"
import { previewCommit, previewPush, ship } from "../Shipping.ts"
import { topicFolder } from "../Targets.ts"
import { type ViewOf, ViewRepo } from "../ViewRepo.ts"
import { type Tap, tapOf, tappedPost } from "./Taps.ts"

const MESSAGE_SHOWN = 1200

const confirm = (text: string, line: `/${string}`): Button => ({
  ...commandButton(text, line),
  tone: "success",
})

const previewText = ({ heading, message, items, notes }: Preview): Content =>
  say(
    bold(heading),
    "\n",
    block(shorten(message, MESSAGE_SHOWN)),
    ["", ...items.map((it) => `• ${it}`), ...(notes.length > 0 ? ["", ...notes] : [])].join("\n"),
  )

const commitMessage = Effect.fnUntraced(function* (
  route: RouteId,
  folder: string,
  given: string,
  all = false,
) {
  const preview = yield* previewCommit(route, folder, given, all)
  const { plan, files, isProposed, canTakeAll } = preview
  const notes = [...preview.notes, ...(isProposed ? ["To use your own words, reply to this with them."] : [])]
  const buttons = buttonRows(
    [confirm("✅ Commit", `/commit yes ${plan}`), commandButton("✖️ Cancel", `/commit no ${plan}`)],
    [
      commandButton("📄 Review", `/diff open ${files}`),
      ...(canTakeAll ? [commandButton("➕ Include all", `/commit all ${plan}`)] : []),
    ],
  )
  return { ...previewText({ ...preview, notes }), buttons, single: true } satisfies Content
})

const pushMessage = Effect.fnUntraced(function* (...args: Parameters<typeof previewPush>) {
  const preview = yield* previewPush(...args)
  const buttons = [
    [
      confirm("🚀 Push and open", `/pr yes ${preview.plan}`),
      commandButton("✖️ Cancel", `/pr no ${preview.plan}`),
    ],
  ]
  return { ...previewText(preview), buttons, single: true } satisfies Content
})

type Plan = ViewOf<"commit" | "push">

const previewAgain = Effect.fnUntraced(function* (view: Plan, all = false) {
  if (view.kind === "commit")
    return yield* commitMessage(view.route, view.root, view.isProposed ? "" : view.message, view.all || all)
  return yield* pushMessage(
    view.route,
    view.task === undefined ? { folder: view.plan.root } : { task: view.task },
  )
})

/** A tap on a preview, or on its outcome. */
const decide = Effect.fnUntraced(function* ({ action, id }: Tap, view: Plan, invocation: Invocation) {
  const views = yield* ViewRepo
  if (action === "again") return yield* previewAgain(view)
  if (action === "no") {
    const nothing = say(`Nothing was ${view.kind === "commit" ? "committed" : "pushed"}.`)
    return (yield* views.use(id)) ? yield* inPlace(invocation, nothing) : undefined
  }
  if (action === "all")
    return (yield* views.use(id)) ? yield* inPlace(invocation, yield* previewAgain(view, true)) : undefined
  const started = yield* ship(id, view, { post: yield* tappedPost(invocation) })
  if (started._tag !== "changed") return undefined
  const fresh = yield* previewAgain(view)
  yield* views.use(id)
  return yield* inPlace(invocation, prefaced(fresh, `⚠️ ${started.message}\n\n`))
})

/** A pair of quotes around the whole message is how people write one, and no part of it. */
const unquoted = (text: string): string =>
  text.replace(/^(?:-m|[-–—]+message)\s+/, "").replace(/^["“„]([^"“”]*)["”“]$|^['‘]([^'‘’]*)['’]$/, "$1$2")

/** Marks a reply to a preview, which is a new message for it. Nobody can type it. */
const REWORD = "\x1freword"

export const rewordShortcut = shortcut(
  Effect.fnUntraced(function* ({ channel, chat }, { replyTo, text }) {
    const sent =
      replyTo?.id === undefined ? undefined : yield* (yield* Outbox).findSent(channel, chat, replyTo.id)
    const line = buttonCommand(sent?.buttons?.[0]?.[0]?.data ?? "")
    const [, id] = /^\/commit yes (\w+)$/.exec(line ?? "") ?? []
    return id && `/commit ${REWORD} ${id} ${text}`
  }),
)

const reword = Effect.fnUntraced(function* ({ route, message, args }: Invocation) {
  const [views, outbox] = yield* Effect.all([ViewRepo, Outbox])
  const [head = "", id = ""] = /^\S+ (\w+)\s*/.exec(args) ?? []
  const { root, all } = yield* views.get(id, ["commit"], "Send /commit again.")
  const fresh = yield* commitMessage(route.id, root, unquoted(args.slice(head.length)), all)
  const earlier = yield* outbox.findSent(route.channel, route.chat, message.replyTo?.id ?? 0)
  if (earlier && (yield* views.use(id)))
    yield* outbox.revise(earlier.id, say("The commit has a new message, below."))
  return fresh
})

export const commit = chatCommand({
  name: "commit",
  usage: "[MESSAGE]",
  section: "review",
  summary: "Commit this folder's changes, after a tap",
  details:
    "It takes what you staged, or else every change but secret files. If your agent has a command of this name, that runs instead, and c3's is the Commit button under /diff.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route, args } = invocation
    const tap = tapOf(invocation)
    if (tap) {
      const view = yield* (yield* ViewRepo).get(tap.id, ["changes", "commit"], "Send /diff again.")
      return view.kind === "changes"
        ? yield* commitMessage(route.id, view.summary.root, "")
        : yield* decide(tap, view, invocation)
    }
    if (args.startsWith(REWORD)) return yield* reword(invocation)
    if (yield* runIfHostHas(invocation, "commit", args)) return undefined
    return yield* commitMessage(route.id, yield* topicFolder(route.id), unquoted(args))
  }),
})

export const pr = chatCommand({
  name: "pr",
  usage: "[NUMBER]",
  section: "review",
  summary: "Push and open a pull request, after a tap",
  details:
    "With a task's number it pushes that task's work. If your agent has a command of this name, that runs instead, and c3's is the Pull request button under /diff.",
  run: Effect.fnUntraced(function* (invocation) {
    const { route, args, message } = invocation
    const tap = tapOf(invocation)
    if (tap) {
      const view = yield* (yield* ViewRepo).get(tap.id, ["changes", "commit", "push"], "Send /diff again.")
      if (view.kind === "push") return yield* decide(tap, view, invocation)
      const { root, task } = view.kind === "changes" ? view.summary : { ...view, task: undefined }
      return yield* pushMessage(route.id, task ? { task: task.id } : { folder: root })
    }
    if (!message.event && (yield* runIfHostHas(invocation, "pr", args))) return undefined
    if (args === "") return yield* pushMessage(route.id, { folder: yield* topicFolder(route.id) })
    if (/^#?\d+$/.test(args)) return yield* pushMessage(route.id, { task: args })
    return yield* refuse("Send /pr alone for this folder's branch, or with a task's number, as in /pr 4")
  }),
})
