import { usesOf } from "@c3/core/runtime/Subjects"
import { listTool } from "@c3/ipc/mcp/Listing"
import { Array as Arrays } from "effect"
import { expect, test } from "vitest"
import { listCommands } from "./CommandList.ts"
import { features } from "./Features.ts"
import { isFlag, synopsis } from "./Help.ts"

const code = (text: string) => `\`${text}\``
const table = (head: Array<string>, rows: Array<Array<string>>) =>
  [head, head.map(() => "---"), ...rows]
    .map(
      (cells) =>
        `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replace(/\s*\n\s*/g, " ")).join(" | ")} |`,
    )
    .join("\n")
const describe = ({ summary, details }: { summary: string; details?: string }, synonyms: Array<string>) =>
  [`${summary}.`, details, synonyms.length > 0 && `Also ${synonyms.map(code).join(", ")}.`]
    .filter(Boolean)
    .join(" ")

test("docs/reference/commands.md is what the declarations say; `npm run docs` writes it again", async () => {
  const operations = features.flatMap((it) => it.operations)
  const chat = operations.flatMap(({ chatCommands }) => chatCommands)
  const subjects = operations.flatMap(({ subject }) => subject ?? [])
  const tools = operations.flatMap((it) => it.tools).map(listTool)
  expect(
    chat.filter(({ section }) => !section).length,
    "the first page of /help fits one screen",
  ).toBeLessThanOrEqual(14)

  const page = [
    "# Commands",
    "This page is generated from the commands' declarations by `npm run docs`.",
    "## In chat",
    "Names work in any letter case, with `-` or `_`. An unknown command goes to the session as text. All but `/help` are for operators only.",
    ...Object.entries(
      Arrays.groupBy(chat, ({ section }) => (section ? `/help ${section}` : "/help")),
    ).flatMap(([title, commands]) => [
      `### ${code(title)}`,
      table(
        ["Command", "Does"],
        commands.flatMap((it) => [
          [
            code(`/${it.name} ${it.usage ?? ""}`.trim()),
            describe(it, it.synonyms?.map((name) => `/${name}`) ?? []),
          ],
          ...usesOf(it.name, subjects).map((use) => [code(`/${it.name} ${use.usage}`), describe(use, [])]),
        ]),
      ),
    ]),
    "## At the desk",
    "The exit code is 0 on success, 1 on a failure, 2 for wrong arguments and 130 when Ctrl-C cuts a command short. `c3 daemon` gives 3 when a broker already runs.",
    ...listCommands(features).flatMap(({ title, commands }) => [
      `### ${title}`,
      table(
        ["Command", "Does", "Flags"],
        commands.map((it) => [
          code(`c3 ${synopsis(it)}`),
          describe(it, it.synonyms?.map((name) => `c3 ${name}`) ?? []),
          Object.values(it.params)
            .filter(isFlag)
            .map(({ usage }) => code(usage))
            .join(" "),
        ]),
      ),
    ]),
    "## For agents",
    "These are the tools of the MCP server `c3`. A host is offered only those that it can support. `?` marks an optional argument.",
    table(
      ["Tool", "Arguments", "Does"],
      tools.map(({ name, description = "", inputSchema: { properties = {}, required = [] } }) => [
        code(name),
        Object.keys(properties)
          .map((key) => code(required.includes(key) ? key : `${key}?`))
          .join(" "),
        description,
      ]),
    ),
  ]
  await expect(`${page.join("\n\n")}\n`).toMatchFileSnapshot("../../../docs/reference/commands.md")
})
