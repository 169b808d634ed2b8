// Splits code into coloured tokens with lowlight.
import { createLowlight } from "lowlight"
import { LANGUAGES, languageOf } from "./Languages.ts"

export interface Token {
  readonly text: string
  /** Class names for `styles/page.css`, or empty for plain text. */
  readonly look: string
}
export type Lines = ReadonlyArray<ReadonlyArray<Token>>

const lowlight = createLowlight()
type Node = ReturnType<typeof lowlight.highlight>["children"][number]

export const tokenLines = async (code: string, hint: string): Promise<Lines | undefined> => {
  const name = languageOf(hint)
  const load = LANGUAGES[name ?? ""]?.[1]
  if (!name || !load) return undefined
  if (!lowlight.listLanguages().includes(name)) lowlight.register(name, (await load()).default)
  const lines: Array<Array<Token>> = [[]]
  const visit = (node: Node, look: string): void => {
    if (node.type === "element")
      for (const child of node.children) visit(child, [node.properties.className].flat().join(" "))
    if (node.type !== "text") return
    for (const [index, text] of node.value.split("\n").entries()) {
      if (index > 0) lines.push([])
      if (text !== "") lines.at(-1)?.push({ text, look })
    }
  }
  for (const node of lowlight.highlight(name, code).children) visit(node, "")
  return lines
}
