export * from "../../../../packages/webchat/src/Protocol.ts"
export type { Button, Span } from "@c3/core/ports/Content"
