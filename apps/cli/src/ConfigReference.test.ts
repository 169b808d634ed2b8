import { type KeyDoc, KeyDocId } from "@c3/core/runtime/ConfigKeys"
import { SchemaAST } from "effect"
import { expect, test } from "vitest"
import { features } from "./Features.ts"

const code = (text: string) => `\`${text}\``
const row = (cells: Array<string>) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`

const typeOf = (ast: SchemaAST.AST): string => {
  if (SchemaAST.isUnion(ast)) return [...new Set(ast.types.map(typeOf))].filter(Boolean).join(" or ")
  if (SchemaAST.isLiteral(ast)) return code(JSON.stringify(ast.literal))
  if (SchemaAST.isTupleType(ast)) return "list"
  if (SchemaAST.isTypeLiteral(ast)) return "object"
  const names = {
    StringKeyword: "text",
    NumberKeyword: "number",
    BooleanKeyword: "boolean",
    UndefinedKeyword: "",
  }
  return names[ast._tag] ?? "any"
}

const defaultOf = ({ default: fallback }: KeyDoc) =>
  !fallback ? "required" : "json" in fallback ? code(JSON.stringify(fallback.json)) : fallback.words

/** A described key has a row, and so has any other that holds no further keys. */
const rowsOf = (ast: SchemaAST.AST, path: string, decoded = ast): Array<Array<string>> => {
  if (SchemaAST.isUnion(ast)) return ast.types.flatMap((type) => rowsOf(type, path))
  if (SchemaAST.isRefinement(ast)) return rowsOf(ast.from, path)
  // A key with a default has its annotations on the decoded side.
  if (SchemaAST.isTransformation(ast)) return rowsOf(ast.from, path, ast.to)
  if (!SchemaAST.isTypeLiteral(ast)) return []
  const annotated = [ast, decoded].flatMap((it) => (SchemaAST.isTypeLiteral(it) ? it.propertySignatures : []))
  return [
    ...ast.propertySignatures.flatMap(({ name, type }) => {
      const key = path + String(name)
      const doc = annotated.find((it) => it.name === name && it.annotations[KeyDocId])?.annotations[KeyDocId]
      const inner = rowsOf(type, `${key}.`)
      const own = [
        code(key),
        typeOf(SchemaAST.encodedAST(type)),
        doc ? defaultOf(doc) : "",
        doc?.description ?? "",
      ]
      return doc || inner.length === 0 ? [own, ...inner] : inner
    }),
    ...ast.indexSignatures.flatMap(({ type }) => rowsOf(type, `${path}NAME.`)),
  ]
}

test("docs/reference/config.md is what the declarations say; `npm run docs` writes it again", async () => {
  const head = ["Key", "Type", "Default", "Meaning"]
  const page = [
    "# Config",
    "This page is generated from the keys' declarations by `npm run docs`.",
    'Keys are named from the top of `mappings.json`, which must also have `"schema_version": 1`. [Files and environment](files-and-environment.md) says where the file is, and how it is checked and reloaded.',
    ...features.flatMap(({ title, sections }, index) => {
      const schemas = new Set(sections.flatMap(({ schema }) => (schema ? [schema.ast] : [])))
      const rows = [...schemas].flatMap((ast) => rowsOf(ast, ""))
      expect(
        rows.filter((cells) => cells.at(-1) === ""),
        "keys with no description",
      ).toEqual([])
      return rows.length === 0
        ? []
        : [
            `## ${index === 0 ? "General" : title}`,
            [head, head.map(() => "---"), ...rows].map(row).join("\n"),
          ]
    }),
  ]
  await expect(`${page.join("\n\n")}\n`).toMatchFileSnapshot("../../../docs/reference/config.md")
})
