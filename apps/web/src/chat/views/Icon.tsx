// A button with an icon.
import type { ButtonHTMLAttributes, VNode } from "preact"

const PATHS = {
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M7 7h10v10H7z",
  reply: "M9 6l-5 5 5 5M4 11h10a6 6 0 0 1 6 6v1",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5 11a7 7 0 0 0 14 0M12 18v3",
  speaker: "M4 9v6h4l5 4V5L8 9zM16 9a4 4 0 0 1 0 6M18.5 6a8 8 0 0 1 0 12",
  headset: "M4 14v-2a8 8 0 0 1 16 0v2M4 14h4v6H5a1 1 0 0 1-1-1zM20 14h-4v6h3a1 1 0 0 0 1-1z",
}

type Props = ButtonHTMLAttributes<HTMLButtonElement> & {
  readonly icon: keyof typeof PATHS
  readonly label: string
  readonly look?: string
}

export const IconButton = ({ icon, label, look = "", ...rest }: Props): VNode => (
  <button type="button" class={`icon ${look}`} aria-label={label} title={label} {...rest}>
    <svg viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[icon]} />
    </svg>
  </button>
)
