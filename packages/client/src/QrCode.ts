import { renderUnicodeCompact } from "uqr"

/** White on black whatever the terminal's theme, since not every camera reads an inverted code. */
export const qrCode = (link: string): string =>
  renderUnicodeCompact(link, { border: 2 }).replace(/^.+$/gm, "  \u001B[97;40m$&\u001B[0m")
