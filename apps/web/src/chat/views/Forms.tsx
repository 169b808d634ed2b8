// Opens the page's dialogs, one at a time. Their code is loaded on first use.
import type { VNode } from "preact"
import { chat } from "../Chat.ts"
import { lazy } from "./Lazy.tsx"

export type Form =
  | { readonly kind: "attach" | "agent"; readonly conversation?: number }
  | { readonly kind: "task" }
  | { readonly kind: "steer" | "manage"; readonly conversation: number }
  | {
      readonly kind: "confirm"
      readonly title: string
      readonly detail: string
      readonly verb: string
      /** It ends nothing that the person may still want. */
      readonly isSafe?: boolean
      readonly run: () => Promise<unknown>
    }

let open: Form | undefined

export const openForm = (form: Form | undefined): void => {
  open = form
  chat.changed()
}
export const closeForm = (): void => openForm(undefined)

// Back on a phone must not leave a dialog over another screen.
addEventListener("hashchange", closeForm)

const Dialog = lazy(async () => (await import("../forms/Dialog.tsx")).Dialog)

export const OpenForm = (): VNode | null => (open ? <Dialog key={open.kind} form={open} /> : null)
