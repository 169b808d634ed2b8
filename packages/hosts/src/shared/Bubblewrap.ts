// Tells whether bubblewrap, on which hosts build their sandboxes on Linux, works on this machine.
import { execute } from "@c3/util/Processes"
import { findProgram } from "@c3/util/Programs"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"

const PACKAGES: Readonly<Record<string, string>> = { bwrap: "bubblewrap" }
const TRIAL = "--ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid --unshare-net /bin/sh -c :"

/** `helpers` are the other programs that the host's sandbox needs. The refusal says what to install. */
export const checkBubblewrap = Effect.fnUntraced(function* (
  env: Readonly<Record<string, string>>,
  helpers: ReadonlyArray<string> = [],
): Effect.fn.Return<void, Refusal> {
  const bwrap = findProgram("bwrap", env)
  const missing = ["bwrap", ...helpers].flatMap((name) =>
    findProgram(name, env) ? [] : (PACKAGES[name] ?? name),
  )
  if (!bwrap || missing.length > 0)
    return yield* refuse(
      `The sandbox needs ${missing.join(" and ")}. On Debian or Ubuntu, run: sudo apt install ${missing.join(" ")}`,
    )
  yield* Effect.mapError(
    execute([bwrap, ...TRIAL.split(" ")], { env, timeout: 10_000 }),
    ({ stderr, message }) =>
      refuse(
        `The sandbox cannot start on this machine (${preview(stderr || message, 200)}). ` +
          "bubblewrap needs user namespaces, which containers and Ubuntu's AppArmor often forbid. Allow them for bwrap.",
      ),
  )
})
