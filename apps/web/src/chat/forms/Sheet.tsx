// A dialog, which rises from the bottom of a phone's screen.
import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { closeForm } from "../views/Forms.tsx"
import { IconButton } from "../views/Icon.tsx"
import "./forms.css"

interface Props {
  readonly title: string
  readonly problem?: string
  /** It stays in view, however long the dialog is. */
  readonly note?: string | undefined
  /** What goes under the body. A press outside does not close such a dialog, which may be at work. */
  readonly footer?: ComponentChildren
  readonly onClose?: () => void
  readonly children: ComponentChildren
}

export const Sheet = ({ title, problem, note, footer, onClose = closeForm, children }: Props): VNode => {
  const dialog = useRef<HTMLDialogElement>(null)
  /** Once a field changes, the problem may no longer be so. */
  const [isEdited, setEdited] = useState(false)
  useLayoutEffect(() => setEdited(false), [problem])
  useLayoutEffect(() => {
    const element = dialog.current
    const opener = document.activeElement as HTMLElement | null
    element?.showModal()
    return () => queueMicrotask(() => opener?.focus({ preventScroll: true }))
  }, [])
  return (
    // A press, as a click also comes when a selection is dragged out of a field.
    <dialog
      ref={dialog}
      class="sheet"
      aria-label={title}
      onClose={onClose}
      onInput={() => setEdited(true)}
      onMouseDown={({ target }) => target === dialog.current && !footer && onClose()}
    >
      <div class="sheet-top">
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </div>
      <div class="sheet-body" tabIndex={footer ? 0 : undefined}>
        {children}
      </div>
      {footer}
      {note && !problem && (
        <p class="sheet-note" role="status">
          {note}
        </p>
      )}
      {problem && !isEdited && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </dialog>
  )
}
