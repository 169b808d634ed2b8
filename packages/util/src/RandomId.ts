// Short random ids.
import { randomUUID } from "node:crypto"

/** 96 unguessable bits, short enough for a button's data. UUIDs come from a pool, which spares a system call. */
export const randomId = (): string => {
  const uuid = randomUUID()
  return uuid.slice(0, 8) + uuid.slice(9, 13) + uuid.slice(24)
}
