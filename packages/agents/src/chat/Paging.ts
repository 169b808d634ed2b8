// Splits a long list of buttons into pages.
import type { Button } from "@c3/core/ports/Content"

/** One page of a list, counted from 1, with the buttons that lead to its neighbours. */
export const pageOf = <A>(
  all: ReadonlyArray<A>,
  size: number,
  wanted: number,
  buttonTo: (text: string, page: number) => Button,
): { readonly items: ReadonlyArray<A>; readonly turners: ReadonlyArray<Button>; readonly place: string } => {
  const pages = Math.max(1, Math.ceil(all.length / size))
  const page = Math.min(Math.max(wanted, 1), pages)
  return {
    items: all.slice((page - 1) * size, page * size),
    turners: [
      ...(page > 1 ? [buttonTo("‹ Back", page - 1)] : []),
      ...(page < pages ? [buttonTo("More ›", page + 1)] : []),
    ],
    place: pages > 1 ? ` (page ${page} of ${pages})` : "",
  }
}
