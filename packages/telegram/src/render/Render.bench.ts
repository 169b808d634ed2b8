import { markdown, say } from "@c3/core/ports/Content"
import { bench } from "vitest"
import { render } from "./Render.ts"

const section =
  "## Result\n\nI changed **two** things in main.py, see [the docs](https://example.com/a).\n\n- one `call`\n- another\n\n```py\nprint(1)\n```\n\n"

const inputs = {
  "an answer of 2,000 characters": section.repeat(15),
  "an answer of 12,000 characters": section.repeat(90),
  "1 MB": section.repeat(7500),
  "40,000 characters of unclosed *": "a.*".repeat(13_333),
  "40,000 characters of [": "[".repeat(40_000),
  "lists nested 20,000 deep": "- ".repeat(19_999) + "a",
  "8,000 tiny quotes": ">a\n\n\n".repeat(8000),
}

for (const [name, source] of Object.entries(inputs)) bench(name, () => void render(say(markdown(source))))
