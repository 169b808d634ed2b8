// The review screen of a conversation's checkout, or of a task.
import type { Target } from "@c3/review/Api"
import type { VNode } from "preact"

export interface ReviewProps {
  readonly target: Target
  readonly onClose: () => void
  /** Opens the file browser at this path. An empty one is the folder itself. */
  readonly onOpenFile: (path: string) => void
}

export const Review = ({ onClose }: ReviewProps): VNode => (
  <main class="review">
    <button type="button" onClick={onClose}>
      Back
    </button>
  </main>
)
