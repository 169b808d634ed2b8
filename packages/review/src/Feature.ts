// Seeing a checkout's work, and shipping it, with no model turn.
import { feature } from "@c3/core/runtime/Feature"
import { diff } from "./DiffCommand.ts"

export const review = feature({ title: "Reviewing and shipping", operations: [diff] })
