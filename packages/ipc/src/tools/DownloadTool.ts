import { Downloads } from "@c3/core/inbound/Downloads"
import { Routes } from "@c3/core/routes/Routes"
import { required } from "@c3/core/runtime/Fields"
import { heldRoute, Tools } from "@c3/core/runtime/Tools"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"

export const registerDownloadTool = Effect.gen(function* () {
  const downloads = yield* Downloads
  const routes = yield* Routes

  yield* (yield* Tools).register({
    name: "download_attachment",
    description:
      "Get the local path of a file that was sent to the attached topic. Needed only if its message gave none, or the file is gone.",
    input: Schema.Struct({ file_id: required(Schema.String, "The attachment's file_id") }),
    repeatable: true,
    run: Effect.fnUntraced(function* ({ file_id: fileId }, { session }) {
      const route = routes.get(yield* heldRoute(session))
      const attachment = (yield* downloads.find(route.id, fileId.trim()))?.attachment
      if (!attachment)
        return yield* refuse(
          "No file with that file_id was sent to this topic. Copy it from the message's attachment.",
        )
      return yield* Effect.mapError(downloads.fetch(route.channel, attachment), ({ message }) =>
        refuse(`The file was not downloaded. ${message}`),
      )
    }),
  })
})
