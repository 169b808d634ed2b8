// A dialog, which rises from the bottom of a phone's screen.
import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import { closeForm } from "../views/Forms.tsx"
import { IconButton } from "../views/Icon.tsx"

interface Props {
  readonly title: string
  readonly problem?: string
  readonly children: ComponentChildren
}

export const Sheet = ({ title, problem, children }: Props): VNode => {
  const dialog = useRef<HTMLDialogElement>(null)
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
      onClose={closeForm}
      onMouseDown={({ target }) => target === dialog.current && closeForm()}
    >
      <div class="sheet-top">
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={closeForm} />
      </div>
      <div class="sheet-body">{children}</div>
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </dialog>
  )
}
