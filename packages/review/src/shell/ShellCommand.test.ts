import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { pass } from "@c3/testkit/Idle"
import { isRunning } from "@c3/testkit/Processes"
import { MEMBER } from "@c3/testkit/rigs/CoreBroker"
import { makeReviewBroker } from "@c3/testkit/rigs/ReviewBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { vi } from "vitest"
import { asTyped } from "./Typed.ts"

const TREE = "/sh echo started; setsid sleep 600 & echo $! > pid; sleep 600"

it.scoped(
  "runs in the folder with no input and no secrets, shows both ends of its output, and is audited",
  () =>
    Effect.gen(function* () {
      const { repo, ask, get } = yield* makeReviewBroker()
      expect(yield* ask("/sh cat; git log —format=‘%s’; echo “it’s” >&2")).toMatch(
        /^✅ Done: .*\nChange a\.txt\nit's$/,
      )
      expect(yield* ask(String.raw`/sh printf '\e[31mred\e[0m\n1%%\r100%%\a\n'; exit 3`)).toMatch(
        /^❌ Failed with exit code 3: .*\nred\n100%$/,
      )
      const long = yield* ask("/sh seq 200000")
      expect(long).toMatch(/\n1\n2\n[^]*1\.2 MB in all[^]*\n200000$/)
      expect(long.length).toBeLessThan(3000)
      expect(yield* ask("/sh yes")).toContain("printed over 100 MB")

      vi.stubEnv("C3_BOT_TOKEN", "123456:abcdefgh")
      vi.stubEnv("COPY", "x-peer-token-value")
      yield* get(Secrets).addSource(() => ["peer-token-value"])
      expect(yield* ask('/sh echo "[${#C3_BOT_TOKEN} ${#COPY}]"')).toMatch(/\[0 0]$/)
      repo.write({ "prod.env": "A=hush\n" })
      expect(yield* ask("/sh cat prod.env")).toContain("1 line hidden")
      expect(yield* ask("/sh ls", undefined, { sender: MEMBER })).toContain("Only an operator")
      expect(yield* ask("/audit")).toContain("/sh seq 200000 allowed by Operator")
    }),
)

it.scoped("a dangerous one needs a tap, which works once", () =>
  Effect.gen(function* () {
    const { repo, ask, send, turnTo, tap, restart } = yield* makeReviewBroker()
    repo.write({ "a.txt": "edited\n" })
    const refused = yield* send("/sh git reset —hard")
    expect(refused.text).toMatch(/Run this\?[^]*git reset --hard/)
    yield* turnTo(refused, "Cancel", "Not run")
    expect(repo.read("a.txt")).toBe("edited\n")
    const allowed = yield* send("/sh git reset --hard")
    const shown = { ...allowed }
    yield* restart
    yield* turnTo(allowed, "Run it", "✅ Done")
    expect(repo.read("a.txt")).toBe("one\n")
    repo.write({ "a.txt": "again\n" })
    yield* tap(shown, "Run it")
    expect(yield* ask("/sh cat a.txt")).toMatch(/again$/)
    expect(yield* ask("/audit")).toMatch(/⛔❌.*denied by Operator\n⛔✅.*allowed by Operator/)
  }),
)

it.scoped.each([
  ["Stop", "⏹ Stopped: "],
  ["/stop", "⏹ Stopped: "],
  ["its limit", "time limit of 10m"],
  ["a restart", "as c3 restarted"],
])("%s ends the whole tree, and meanwhile the topic goes on", ([how, said]) =>
  Effect.gen(function* () {
    const { repo, say, until, post, tap, terminal, restart, channel } = yield* makeReviewBroker()
    yield* say(TREE)
    yield* until(() => repo.read("pid"))
    yield* pass("1 second")
    const message = yield* post(/⏳ Running[^]*\nstarted/)
    if (how !== "/stop") {
      yield* say("Hello")
      expect(terminal.texts()).toEqual([["Hello"]])
    }
    expect(isRunning(Number(repo.read("pid")))).toBe(true)
    yield* { Stop: tap(message, "Stop"), "/stop": say(how), "its limit": pass("10 minutes") }[how] ?? restart
    yield* until(() => message.text.includes(said) && !isRunning(Number(repo.read("pid"))))
    expect([message.text.endsWith("\nstarted"), message.content.buttons]).toEqual([true, undefined])
    expect(channel.posts.some(({ text, silent }) => !silent && text.includes("has ended"))).toBe(
      how === "its limit",
    )
  }),
)

it.each([
  ["git diff main…HEAD — a.txt", "git diff main...HEAD -- a.txt"],
  ["git commit -m “Don’t — ever”", `git commit -m "Don't — ever"`],
  ["grep '“x” —y' a–b.txt", "grep '“x” —y' a–b.txt"],
  ["ls\u00a0–all", "ls --all"],
  ["`ls -l`", "ls -l"],
  ["```sh\nls\npwd\n```", "ls\npwd"],
  ["echo `date` `id`", "echo `date` `id`"],
])("reads %j as it was meant", (typed, meant) => expect(asTyped(typed)).toBe(meant))
