// What differs between the hosts that c3 reaches through an extension.
import type { ControlName } from "@c3/core/ports/Controls"
import type { Mode } from "@c3/core/ports/Facts"
import type { Verdict } from "@c3/core/ports/Prompt"
import type { Card } from "../shared/CallCards.ts"
import type { Dialog } from "./Protocol.ts"

export interface DialogCard extends Card {
  /** The parameters of the extension's `answer` job. */
  answerWith(verdict: Verdict): object
}

export interface ExtensionHost {
  readonly host: string
  readonly label: string
  /** One terminal may run several conversations side by side. */
  readonly hasTabs: boolean
  readonly modes?: ReadonlyArray<Mode>
  readonly canSetModel: boolean
  readonly whyNot: Partial<Record<ControlName, string>>
  /** For a dialog that can have no card, it returns what the host waits for. Undefined if it cannot read it. */
  cardFor(dialog: Dialog, folder: string): DialogCard | string | undefined
}
