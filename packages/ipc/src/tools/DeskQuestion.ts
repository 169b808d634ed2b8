// Lets a tool ask the person at the caller's terminal, where the connection has a way to.
import type { Controls } from "@c3/core/ports/Controls"
import { Context } from "effect"

export class DeskQuestion extends Context.Reference<DeskQuestion>()("c3/ipc/DeskQuestion", {
  defaultValue: (): { readonly ask: Controls["askAtDesk"] } => ({ ask: undefined }),
}) {}
