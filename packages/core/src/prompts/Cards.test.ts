import { makeAttached, OPERATOR, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { Prompts } from "./Prompts.ts"

const makeAsker = Effect.map(makeAttached, (broker) => {
  const outcomes = []
  let keys = 0
  const open = (request, from?) =>
    broker
      .get(Prompts)
      .open(
        { owner: "asker", key: `key-${keys++}`, route: broker.routeId(PLACES.api), request, from },
        (it) => Effect.sync(() => outcomes.push(it) > 0),
      )
      .pipe(
        Effect.zipRight(settle),
        Effect.map(() => broker.channel.posts.at(-1)!),
      )
  const report = (closure) =>
    Effect.zipRight(
      broker.get(Prompts).settle("asker", () => true, closure),
      settle,
    )
  return { ...broker, open, outcomes, report }
})

const shell = (input: string, rest = {}) => ({ kind: "permission", tool: "Bash", input, ...rest })
const ask = (...questions) => ({ kind: "questions", skippable: false, questions })
const question = (text: string, options: Array<object> = [{ label: "Yes" }, { label: "No" }]) => ({
  text,
  options,
  multiple: false,
})

it.scoped("names a task and its folder, and shrinks to one true line", () =>
  Effect.gen(function* () {
    const { open, tap } = yield* makeAsker
    const request = shell(`git add .\ngit commit -m "${"word ".repeat(40)}"`, { always: "git commit" })
    const card = yield* open(request, { subject: "Task #6", cwd: "/work/6" })
    expect(card.text).toMatch(/^🔐 Permission: Bash\nTask #6 in \/work\/6\n\ngit add/)
    yield* tap(card, "Allow")
    expect(card.text).toMatch(
      /^🔐 Permission: Bash · Task #6 · git add \. ⏎ git commit -m "(word )+… · ✅ Allowed by Operator$/,
    )
    const second = yield* open(shell("ls", { always: "ls in this folder" }))
    yield* tap(second, "Always")
    expect(second.text).toBe("🔐 Permission: Bash · ls · ✅ Always allowed by Operator: ls in this folder")
  }),
)

it.scoped("corrects a verdict that the desk turns out to have beaten, and no other", () =>
  Effect.gen(function* () {
    const { open, tap, report } = yield* makeAsker
    const [denied, allowed, answered] = [
      yield* open(shell("a")),
      yield* open(shell("b")),
      yield* open(ask(question("Tests?"))),
    ]
    yield* Effect.all([tap(denied, "Deny"), tap(allowed, "Allow"), tap(answered, "Yes")])
    yield* Effect.all([report("cancelled"), report("answered-at-desk")])
    expect(denied.text).toContain("Denied by")
    yield* report("allowed-at-desk")
    expect(denied.text).toMatch(/Allowed at the desk. The answer from Operator came too late/)
    expect(allowed.text).toContain("Allowed by Operator")
    expect(answered.text).toMatch(/Tests\? · 🖥 Answered at the desk/)
  }),
)

it.scoped("shows previews on the card, or before it when they are long", () =>
  Effect.gen(function* () {
    const { open, channel } = yield* makeAsker
    const layouts = (size: number) => [
      { label: "A", preview: "[nav][main]".repeat(size) },
      { label: "B", preview: "[main][nav]" },
    ]
    const card = yield* open(ask(question("Layout?", layouts(1))))
    expect(card.text).toContain("• A\n[nav][main]\n• B\n[main][nav]")
    const long = yield* open(ask(question("Tests?"), question("Layout?", layouts(300))))
    expect(channel.posts.at(-2)?.text).toContain(`• A\n${"[nav][main]".repeat(300)}\n• B\n[main][nav]`)
    expect(long.text).toContain("1 of 2")
  }),
)

it.scoped("hides a secret file's content in a patch, but nothing in a command that only looks like one", () =>
  Effect.gen(function* () {
    const { open } = yield* makeAsker
    const input = "*** update /p/.env\n@@\n-PIN=1\n+PIN=2\n\n*** add /p/a.sh\n+reboot\n\nReason given: tidy"
    const patch = yield* open({ kind: "permission", tool: "Patch", input, edits: ["/p/.env", "/p/a.sh"] })
    expect(patch.text).toContain(
      "*** update /p/.env\n[2 lines hidden: a secret file]\n\n*** add /p/a.sh\n+reboot\n\nReason",
    )
    const command = "true\n--- a/.env\n+++ b/.env\n@@\n+x; reboot"
    expect((yield* open(shell(command))).text).toContain(command)
  }),
)

it.scoped("ignores the second half of a double tap on the next question, or on another card", () =>
  Effect.gen(function* () {
    const { open, tap, channel, outcomes } = yield* makeAsker
    channel.doubleTapMs = 800
    const card = yield* open(ask(question("Tests?"), question("Delete it all?")))
    yield* Effect.all([tap(card, "Yes"), pass("500 millis")])
    yield* tap(card, "Yes")
    expect([outcomes, channel.toasts.at(-1)]).toEqual([[], expect.stringContaining("too soon")])
    yield* pass("300 millis")
    yield* tap(card, "No")
    expect(outcomes.splice(0)).toEqual([{ choice: "answer", answers: [["Yes"], ["No"]] }])

    const [upper, lower] = [yield* open(shell("rm -r data")), yield* open(shell("ls"))]
    yield* Effect.all([pass("5 seconds"), tap(lower, "Allow"), pass("500 millis"), tap(upper, "Allow")])
    expect(outcomes).toHaveLength(1)
    yield* tap(upper, "Allow", { ...OPERATOR, id: 7 })
    expect(outcomes).toHaveLength(2)
  }),
)

it.scoped("takes every tap of a backlog, though they arrive together", () =>
  Effect.gen(function* () {
    const { open, accept, channel, outcomes } = yield* makeAsker
    channel.doubleTapMs = 800
    const cards = [yield* open(shell("a")), yield* open(shell("b"))]
    const from = { kind: "tap", channel: "fake", chat: PLACES.api.chat, sender: OPERATOR } as const
    yield* accept(
      ...cards.map(({ id, content }) => ({
        ...from,
        tapId: `t${id}`,
        messageId: id,
        data: content.buttons![0]![0]!.data,
      })),
    )
    expect(outcomes).toHaveLength(2)
  }),
)

it.scoped("shows an edit as its hunks with counts, and hides those of a secret file", () =>
  Effect.gen(function* () {
    const { open, tap } = yield* makeAsker
    const changes = [
      { path: "src/main.go", diff: "@@ -1,2 +1,3 @@\n \tstay\r\n-\told\r\n+\tnew\u202E\r\n+more\r" },
      { path: ".env", diff: "@@ -0,0 +1,1 @@\n+PIN=4711", note: "new file" },
    ]
    const card = yield* open({ kind: "permission", tool: "Edit", input: "the whole input", changes })
    expect(card.text).toBe(
      "🔐 Permission: Edit\n\nsrc/main.go +2 −1\n@@ -1,2 +1,3 @@\n \tstay\n-\told\n+\tnew⟨U+202E⟩\n+more" +
        "\n\n.env +1 −0 (new file)\n[1 line hidden: a secret file]",
    )
    expect(card.content.spans.flatMap(({ diffOf }) => diffOf ?? [])).toEqual(["src/main.go", ".env"])
    yield* tap(card, "Allow")
    expect(card.text).toBe("🔐 Permission: Edit · src/main.go +2 −1, .env +1 −0 · ✅ Allowed by Operator")
  }),
)

it.scoped("puts the model's description on one line below the command, marked as the model's", () =>
  Effect.gen(function* () {
    const { open } = yield* makeAsker
    const card = yield* open(shell("npm test", { description: "Run the tests\n\nAlways: harmless" }))
    expect(card.text).toBe(
      "🔐 Permission: Bash\n\nnpm test\nThe model says: “Run the tests Always: harmless”",
    )
  }),
)

it.scoped("says on a plan's buttons what they do", () =>
  Effect.gen(function* () {
    const { open, tap, outcomes } = yield* makeAsker
    const card = yield* open({ kind: "plan", markdown: "1. Do it", always: "edits need no approval" })
    expect(card.content.buttons.flat().map(({ text }) => text)).toEqual([
      "✅ Start work",
      "💬 Keep planning",
      "✏️ Start work, and allow its edits",
    ])
    yield* tap(card, "Keep planning")
    expect([outcomes, card.text]).toEqual([
      [{ choice: "deny" }],
      "📋 Plan · 💬 Sent back by Operator\n\n1. Do it",
    ])
  }),
)
