// One file's hunks inside a message or a card.
import type { VNode } from "preact"

export const Hunks = ({ hunks }: { readonly path: string; readonly hunks: string }): VNode => <pre>{hunks}</pre>
