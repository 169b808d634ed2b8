// A card on the overview, which can be answered there.
import type { AnswerCard, OpenCard } from "@c3/overview/Api"
import type { VNode } from "preact"
import { chat } from "../Chat.ts"
import { operateOn } from "../Machines.ts"
import { submitted } from "../views/Actions.ts"
import { Buttons } from "../views/Buttons.tsx"
import { IconButton } from "../views/Icon.tsx"
import { Text } from "../views/Text.tsx"
import { MachineTag, WhereLink } from "./Rows.tsx"

export const Card = ({ card }: { readonly card: OpenCard }): VNode => {
  const { id, step, machine, where, isQuestion, spans, buttons } = card
  const send = (answer: typeof AnswerCard.input.Encoded.answer): Promise<unknown> =>
    operateOn(machine)<typeof AnswerCard>("overview/answer", { card: id, step, answer })
  const reply = submitted((field, form) => {
    const text = field("text").trim()
    if (text !== "") void chat.attempt(() => send({ text }).then(() => form.reset()))
  })
  const hint = isQuestion ? "Or type your own answer" : "Or refuse, and say why"
  return (
    <article class="bubble open-card" aria-label="Card">
      <p class="open-card-from">
        <WhereLink where={where} />
        <MachineTag machine={machine} />
      </p>
      <Text spans={spans} source={{ route: where.route }} isWhole />
      <Buttons rows={buttons} route={where.route} onTap={(data) => void chat.attempt(() => send({ data }))} />
      {buttons.length > 0 && (
        <form onSubmit={reply}>
          <input name="text" aria-label={hint} placeholder={hint} autoComplete="off" required />
          <IconButton icon="send" label="Send" type="submit" />
        </form>
      )}
    </article>
  )
}
