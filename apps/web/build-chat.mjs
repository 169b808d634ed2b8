import { cpSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "rolldown"
import { licenses } from "../../scripts/licenses.mjs"

const source = (name) => fileURLToPath(new URL(`src/chat/${name}`, import.meta.url))

/** An imported style sheet travels in its chunk. The content security policy allows a constructed sheet. */
const styleSheets = {
  name: "style-sheets",
  load: (id) =>
    id.endsWith(".css")
      ? {
          moduleType: "js",
          moduleSideEffects: true,
          code: `const sheet = new CSSStyleSheet()
            sheet.replaceSync(${JSON.stringify(readFileSync(id, "utf8").replace(/\n\s*/g, " "))})
            document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet]`,
        }
      : null,
}

/** Builds the web chat into a folder. It goes after the other bundles, whose list of licences it adds to. */
export const buildChat = async (folder) => {
  const { output } = await build({
    input: { app: source("main.tsx") },
    platform: "browser",
    plugins: [styleSheets, licenses()],
    preserveEntrySignatures: false,
    write: false,
    output: {
      format: "esm",
      minify: true,
      chunkFileNames: "part-[name]-[hash].js",
      codeSplitting: {
        groups: [{ name: "base", tags: ["$initial"], test: (id) => !id.endsWith("main.tsx") }],
      },
    },
  })
  cpSync(source("static"), folder, { recursive: true })
  const chunks = output.filter(({ type }) => type === "chunk")
  for (const { fileName, code } of chunks) writeFileSync(join(folder, fileName), code)
  const styles = ["page", "layout", "messages", "text", "composer", "overview"].map((name) =>
    readFileSync(source(`styles/${name}.css`)),
  )
  writeFileSync(join(folder, "app.css"), styles.join("\n"))

  // The worker keeps what the first screen needs. A new list also makes browsers install it afresh.
  const firstParts = chunks.find(({ isEntry }) => isEntry).imports.map((name) => `/${name}`)
  const worker = readFileSync(source("static/worker.js"), "utf8")
  writeFileSync(
    join(folder, "worker.js"),
    worker.replace("FIRST_PARTS = []", `FIRST_PARTS = ${JSON.stringify(firstParts)}`),
  )
  const notices = output.find(({ type }) => type === "asset")
  writeFileSync(join(dirname(folder), notices.fileName), `\n${notices.source}`, { flag: "a" })
}
