// Maps c3's modes onto a terminal's collaboration mode, approval policy, reviewer and sandbox.
import type { Facts, Mode } from "@c3/core/ports/Facts"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { autoApproves } from "../protocol/Approvals.ts"
import { isPlanning, planning, type SettingsUpdate } from "../protocol/Facts.ts"
import type { ThreadSettings } from "../protocol/Protocol.ts"

/** Codex has no mode that edits unasked and yet asks about commands. */
export const MODES: ReadonlyArray<Mode> = ["plan", "ask", "sandbox", "auto"]

export const canWrite = ({ sandboxPolicy }: ThreadSettings): boolean =>
  sandboxPolicy.type === "workspaceWrite"

export const modeOf = (settings: ThreadSettings): Facts["mode"] => {
  const isConfined = canWrite(settings) || settings.sandboxPolicy.type === "readOnly"
  if (!isConfined && autoApproves(settings, settings.sandboxPolicy)) return "unchecked"
  if (isPlanning(settings)) return "plan"
  if ((settings.approvalsReviewer ?? "user") !== "user") return "auto"
  return autoApproves(settings, settings.sandboxPolicy) ? "sandbox" : "ask"
}

/** The settings are those that `updateFor` asks for, and not only ones that go by the same name. */
export const isIn = (mode: Mode, settings: ThreadSettings): boolean =>
  modeOf(settings) === mode &&
  (mode === "plan" || mode === "ask" ? !autoApproves(settings, settings.sandboxPolicy) : canWrite(settings))

const ownProfile = ({ activePermissionProfile: profile }: ThreadSettings): string | undefined =>
  profile && !profile.id.startsWith(":") ? profile.id : undefined

/** `writing` is the latest settings that could write, whose folders and network come back with that right. */
export const updateFor = (
  mode: Mode,
  now: ThreadSettings,
  writing: ThreadSettings | undefined,
): Effect.Effect<SettingsUpdate, Refusal> => {
  if (!MODES.includes(mode)) return refuse(`Codex has no ${mode} mode. It has ${MODES.join(", ")}.`)
  const own = ownProfile(now)
  const update: SettingsUpdate = {
    ...planning(mode === "plan", now),
    approvalPolicy: "on-request",
    approvalsReviewer: mode === "auto" ? "auto_review" : "user",
  }
  // A built-in profile would lack the denials of the person's own, so that one stays.
  if (mode === "plan" || mode === "ask") {
    if (now.sandboxPolicy.type === "readOnly") return Effect.succeed(update)
    return Effect.succeed({
      ...update,
      ...(own ? { approvalPolicy: "untrusted" } : { permissions: ":read-only" }),
    })
  }
  if (canWrite(now)) return Effect.succeed(update)
  if (own)
    return refuse(
      `Your Codex profile "${own}" does not fit that mode. Choose another at the desk, with /permissions.`,
    )
  const isLegacy = writing && !writing.activePermissionProfile
  return Effect.succeed({
    ...update,
    ...(isLegacy ? { sandboxPolicy: writing.sandboxPolicy } : { permissions: ":workspace" }),
  })
}
