// What a person does with an agent that c3 runs: turns, cards, files and jobs in Telegram, and turns in the web chat.
import { LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { eventually } from "@c3/testkit/Waiting"
import { PATIENCE } from "../Fleet.ts"
import type { Desk } from "./Desk.ts"
import { command, isCutShort } from "./Phone.ts"
import { endOf } from "./Rules.ts"
import { contentOf, hashOf } from "./Samples.ts"
import type { ChatStory } from "./Schedule.ts"

export const CHAT_TOPIC = "pear"

const logIn = async (desk: Desk) => {
  const [link] = LINK.exec(await desk.c3("web", "link", "--print")) as RegExpExecArray
  const web = new WebClient(new URL(link).origin)
  await web.logIn(link)
  const { routes } = JSON.parse(await desk.c3("status", "--json"))
  const conversation: number = routes.find(({ name }: { name: string }) => name === "web").id
  await desk.c3("create", "fig", desk.world.folder("fig"), "--runner", "imitation", "--topic", "web")
  return { web, conversation }
}

export const makeChatStories = async (desk: Desk): Promise<Record<ChatStory, () => Promise<unknown>>> => {
  const topic = desk.world.topic(CHAT_TOPIC)
  const seenOnWeb = new Set<string>()
  const { web, conversation } = await logIn(desk)

  const said = (place: string, note: string): void => {
    desk.record({ kind: "said", place, note })
    desk.reach("said")
  }
  const ended = (note: string): Promise<unknown> =>
    desk.changes.until(
      () => endOf(desk.entries, note),
      () => String(topic),
      { what: `the end of ${note}`, ...PATIENCE },
    )
  const turn = (action: string): Promise<unknown> => {
    const note = desk.nextName("note")
    const [caption, name] = [`${note} ${action}`, `${note}.txt`]
    if (action !== "file") topic.say(caption)
    else {
      topic.sendFile({ name, content: contentOf(name), caption })
      desk.record({ kind: "file", name, stage: "sent", hash: hashOf(contentOf(name)) })
    }
    said(CHAT_TOPIC, note)
    return ended(note)
  }
  const order = async (verb: string, name: string): Promise<boolean> => {
    const isCut = isCutShort(await command(desk, topic, `/${verb} +1s ${name}`))
    desk.record({ kind: "ordered", name, what: "job", isCut })
    return !isCut
  }

  return {
    turn: () => turn("alone"),
    card: () => turn("card"),
    file: () => turn("file"),
    job: async () => {
      const [reminder, note] = [desk.nextName("tea"), desk.nextName("note")]
      desk.record({ kind: "said", place: CHAT_TOPIC, note })
      const [reminds, prompts] = await Promise.all([order("remind", reminder), order("schedule", note)])
      if (reminds) await topic.waitFor(`Reminder: ${reminder}`, PATIENCE)
      if (prompts) await ended(note)
    },
    web: async () => {
      const note = desk.nextName("note")
      // The page sends a message again, under the same key, until c3 has taken it.
      const send = async (): Promise<boolean> =>
        (await web.send({ key: `key-of-${note}`, conversation, text: note })).status === 200
      const sending = eventually(send, PATIENCE)
      said("web", note)
      await sending
      const hasEnded = async (): Promise<unknown> => {
        for (const { id, text } of await web.history(conversation))
          if (!seenOnWeb.has(`${id} ${text}`) && seenOnWeb.add(`${id} ${text}`))
            desk.record({ kind: "shown", place: "web", message: id, text })
        return endOf(desk.entries, note)
      }
      await eventually(hasEnded, { what: `the end of ${note} in the web chat`, ...PATIENCE })
    },
  }
}
