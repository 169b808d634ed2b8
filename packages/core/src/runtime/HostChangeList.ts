// The endpoint through which `c3 doctor` learns what changes in hosts have stopped.
import { Schema } from "effect"
import { Unreadable } from "../ports/HostChanges.ts"
import { Empty, endpoint } from "./Endpoints.ts"

export const ListHostChanges = endpoint("hosts/changes", Empty, Schema.Array(Unreadable))
