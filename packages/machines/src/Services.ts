// The services of a hub and of a member. A machine that is neither has them too, and they do nothing.
import { Layer } from "effect"
import { Hub } from "./hub/Hub.ts"
import { Members } from "./hub/Members.ts"
import { Moves } from "./hub/Moves.ts"
import { Outgoing } from "./hub/Outgoing.ts"
import { Routing } from "./hub/Routing.ts"
import { Links } from "./Links.ts"
import { Member } from "./member/Member.ts"
import { Membership } from "./member/Membership.ts"

export const machineServices = Links.layer.pipe(
  Layer.provideMerge(Layer.merge(Hub.layer, Member.layer)),
  Layer.provideMerge(Layer.merge(Moves.layer, Routing.layer)),
  Layer.provideMerge(Outgoing.layer),
  Layer.provideMerge(Layer.merge(Members.layer, Membership.layer)),
)
