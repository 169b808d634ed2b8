// The buttons that several of the controls share.
import type { Button } from "@c3/core/ports/Content"
import { commandButton } from "@c3/core/runtime/Commands"
import type { Target } from "./Target.ts"

/** The tap carries the version. Nothing ever retires the button, so it names no subject, which would keep its row for good. */
export const buttonFor = (
  { version }: Pick<Target, "version">,
  text: string,
  line: `/${string}`,
): Button => ({ text, data: commandButton(text, line, { subject: "", version }).data })

export const backToPanel = (target: Target): Button => buttonFor(target, "‹ Panel", "/panel")

export const ticked = (isChosen: boolean, label: string): string => (isChosen ? `✓ ${label}` : label)
