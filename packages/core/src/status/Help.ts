// `/help`, made from the declarations of commands and subjects.
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Array as Arrays, Effect, String as Strings } from "effect"
import { bold, code, type Content, type Piece, say } from "../ports/Content.ts"
import { type Command, commandButton, Commands } from "../runtime/Commands.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { type Subject, usesOf } from "../runtime/Subjects.ts"

const line = ({ name, summary }: Command): string => `\n/${name} – ${Strings.uncapitalize(summary)}`

const entry = (
  { name, usage, summary, details, synonyms }: Command,
  subjects: ReadonlyArray<Subject>,
): ReadonlyArray<Piece> => [
  code([`/${name}`, usage].filter(Boolean).join(" ")),
  `\n${summary}.`,
  details ? `\n${details}` : "",
  ...usesOf(name, subjects).flatMap((use) => [
    "\n",
    code(`/${name} ${use.usage}`),
    ` – ${Strings.uncapitalize(use.summary)}.`,
  ]),
  synonyms ? `\nAlso: ${synonyms.map((synonym) => `/${synonym}`).join(", ")}` : "",
]

const firstPage = (all: ReadonlyArray<Command>): Content => {
  const sections = [...new Set(all.flatMap(({ section }) => section ?? []))].toSorted()
  return {
    ...say(
      "Write in a topic, and its agent answers there. To begin, send /attach and tap a terminal that is open at your desk.\n",
      ...all.filter(({ name, section }) => section === undefined && name !== "help").map(line),
      "\n\nFor more, tap a page, or send ",
      code("/help COMMAND"),
    ),
    buttons: Arrays.chunksOf(
      sections.map((name) => commandButton(Strings.capitalize(name), `/help ${name}`)),
      3,
    ),
  }
}

/** A name that is both a page's and a command's shows both. With a slash it is the command alone. */
const helpOn = Effect.fnUntraced(function* (asked: string) {
  const commands = yield* Commands
  const subjects = commands.subjects()
  const all = commands.all()
  if (asked === "") return firstPage(all)
  const name = asked.toLowerCase()
  const page = all.filter(({ section, alsoIn }) => (section ?? alsoIn) === name)
  const command = commands.parse(`/${name.replace(/^\//, "")}`)?.command
  if (page.length > 0)
    return say(
      bold(Strings.capitalize(name)),
      ...page.map(line),
      "\n\n",
      ...(command ? entry(command, subjects) : ["For one of them, send ", code("/help COMMAND")]),
    )
  return command
    ? say(...entry(command, subjects))
    : yield* refuse(`There is no command "${preview(asked)}". Send /help for the list.`)
})

export const help = chatCommand({
  name: "help",
  synonyms: ["start"],
  usage: "[PAGE|COMMAND]",
  summary: "List the commands",
  forMembers: true,
  // A link that opens the chat puts its own payload after /start.
  run: ({ args, message }) => helpOn(/^\s*\/start/i.test(message.text) ? "" : args),
})
