// The controls that attached and managed sessions share in chat.
import { feature } from "@c3/core/runtime/Feature"

export const controls = feature({ title: "Steering a session" })
