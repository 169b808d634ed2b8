// GitHub Copilot CLI as a live host.
import { extensionHost } from "../extension/Driver.ts"
import { copilotCardFor } from "./Cards.ts"

export const attachedCopilot = extensionHost({
  host: "copilot",
  label: "Copilot CLI",
  hasTabs: true,
  modes: ["plan", "ask"],
  canSetModel: false,
  whyNot: { setModel: "Change Copilot CLI's model at the desk, with its own /model." },
  cardFor: copilotCardFor,
})
