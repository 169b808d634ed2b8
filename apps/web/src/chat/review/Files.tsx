// Browses a project's folders, and shows its files.
import type { Target } from "@c3/review/Api"
import type { VNode } from "preact"

export interface FilesProps {
  readonly target: Target
  /** A file or a folder, absolute or from the target's folder. It may end in `:LINE` or `#LLINE`. */
  readonly path: string
  readonly onNavigate: (path: string) => void
  readonly onClose: () => void
}

export const Files = ({ onClose }: FilesProps): VNode => (
  <main class="review">
    <button type="button" onClick={onClose}>
      Back
    </button>
  </main>
)
