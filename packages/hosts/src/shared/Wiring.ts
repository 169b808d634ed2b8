// Tells whether a host is wired to c3, and which versions of the hosts are tested.
import type { Paths } from "@c3/core/runtime/Paths"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Installer } from "./Installer.ts"

/** Whether c3 is wired into a host, judged from its installer's plans. It changes nothing, and does not run the host. */
export const wiringOf = Effect.fnUntraced(function* (
  installer: Installer,
  env: NodeJS.ProcessEnv,
): Effect.fn.Return<"absent" | "current" | "stale", Refusal, Paths> {
  if ((yield* installer.plan("uninstall", env)).changes.length === 0) return "absent"
  return yield* Effect.match(installer.plan("install", env), {
    onSuccess: ({ changes }) => (changes.length > 0 ? ("stale" as const) : ("current" as const)),
    onFailure: () => "stale" as const,
  })
})

/** Each host's command, and the version that the real-host tests run. */
export const HOST_PROGRAMS: Readonly<Record<string, { readonly name: string; readonly tested?: string }>> = {
  claude: { name: "claude", tested: "2.1.358" },
  codex: { name: "codex", tested: "0.177.4" },
  grok: { name: "grok", tested: "1.0.41" },
  cursor: { name: "cursor-agent" },
  agy: { name: "agy" },
  dcode: { name: "dcode" },
}
