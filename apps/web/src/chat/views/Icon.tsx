// Icons, alone and as buttons or links.
import type { ButtonHTMLAttributes, VNode } from "preact"

const PATHS = {
  menu: "M4 7h16M4 12h16M4 17h16",
  back: "M15 5l-7 7 7 7",
  forward: "M9 5l7 7-7 7",
  more: "M11 5h2v1h-2zM11 11.5h2v1h-2zM11 18h2v1h-2z",
  check: "M5 12l5 5 9-10",
  refresh: "M20 11a8 8 0 1 0-2 6M20 5v6h-6",
  folder: "M3 6h6l2 2h10v11H3z",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  diff: "M12 4v9M7.5 8.5h9M7.5 19h9",
  comment: "M4 5h16v11H9l-5 4z",
  home: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  terminal: "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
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

export const Icon = ({ icon }: Pick<Props, "icon">): VNode => (
  <svg class="glyph" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[icon]} />
  </svg>
)

export const IconButton = ({ icon, label, look = "", ...rest }: Props): VNode => (
  <button type="button" class={`icon ${look}`} aria-label={label} title={label} {...rest}>
    <Icon icon={icon} />
  </button>
)

export const IconLink = ({
  icon,
  label,
  look = "",
  href,
}: Pick<Props, "icon" | "label" | "look"> & { readonly href: string }): VNode => (
  <a class={`icon ${look}`} aria-label={label} title={label} href={href}>
    <Icon icon={icon} />
  </a>
)
