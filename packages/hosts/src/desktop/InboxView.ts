export type * from "@c3/core/ports/InboxView"
