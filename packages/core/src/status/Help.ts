import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Array as Arrays, type Context, Effect, String as Strings } from "effect"
import { bold, code, type Content, type Piece, say } from "../ports/Content.ts"
import { type Command, commandButton, type Commands } from "../runtime/Commands.ts"

const line = ({ name, summary }: Command): string => `\n/${name} – ${Strings.uncapitalize(summary)}`

const entry = ({ name, usage, summary, details, synonyms }: Command): ReadonlyArray<Piece> => [
  code([`/${name}`, usage].filter(Boolean).join(" ")),
  `\n${summary}.`,
  details ? `\n${details}` : "",
  synonyms ? `\nAlso: ${synonyms.map((synonym) => `/${synonym}`).join(", ")}` : "",
]

const firstPage = (all: ReadonlyArray<Command>): Content => {
  const sections = [...new Set(all.flatMap(({ section }) => section ?? []))].toSorted()
  return {
    ...say(
      "Write in a topic, and its agent answers there.\n",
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

/** A name that is both a page's and a command's gives both. With a slash it is the command alone. */
export const help = (
  commands: Context.Tag.Service<Commands>,
  subject: string,
): Effect.Effect<Content, Refusal> => {
  const all = commands.all()
  if (subject === "") return Effect.succeed(firstPage(all))
  const name = subject.toLowerCase()
  const page = all.filter(({ section, alsoIn }) => (section ?? alsoIn) === name)
  const command = commands.parse(`/${name.replace(/^\//, "")}`)?.command
  if (page.length > 0)
    return Effect.succeed(
      say(
        bold(Strings.capitalize(name)),
        ...page.map(line),
        "\n\n",
        ...(command ? entry(command) : ["For one of them, send ", code("/help COMMAND")]),
      ),
    )
  return command
    ? Effect.succeed(say(...entry(command)))
    : refuse(`There is no command "${preview(subject)}". Send /help for the list.`)
}
