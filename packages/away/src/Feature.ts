// Finding terminals from the phone, and catching up on them.
import { feature } from "@c3/core/runtime/Feature"
import { Effect, Layer } from "effect"
import { announceActivities } from "./Activities.ts"
import { awayInChat, watchAway } from "./AwayCommand.ts"
import { Board, boardSection } from "./board/Board.ts"
import { boardInChat } from "./board/BoardCommand.ts"
import { DeskDisplay } from "./DeskDisplay.ts"
import { watchHomeTopics } from "./HomeTopics.ts"
import { last } from "./LastCommand.ts"
import { DeskNotices } from "./notices/DeskNotices.ts"
import { notices } from "./notices/Muting.ts"
import { awayTables } from "./notices/NoticeRepo.ts"

export const away = feature({
  title: "Away from the desk",
  sections: [boardSection],
  tables: [awayTables],
  layer: Layer.scopedDiscard(Effect.all([announceActivities, watchAway, watchHomeTopics])).pipe(
    Layer.provideMerge(Layer.mergeAll(DeskDisplay.layer, DeskNotices.layer, Board.layer)),
  ),
  operations: [last, awayInChat, notices, boardInChat],
  start: Effect.flatMap(Effect.all([DeskNotices, Board]), (all) =>
    Effect.forEach(all, ({ recover }) => recover),
  ),
})
