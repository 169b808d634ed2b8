import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

/** Packages that name their licence and ship no text of it. */
const WITHOUT_TEXT = {
  http_ece:
    "By Martin Thomson and contributors, under the MIT licence, whose terms stand in this file with other libraries.\n" +
    "https://github.com/martinthomson/encrypted-content-encoding",
}

const notice = (folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))
  const texts = readdirSync(folder)
    .filter((file) => /^(?:licen[cs]e|copying|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8").trim())
  if (texts.length === 0 && name in WITHOUT_TEXT) texts.push(WITHOUT_TEXT[name])
  if (texts.length === 0) throw new Error(`${name} is bundled, but has no licence text to ship with it.`)
  return [`${name} ${version} (${license})`, ...texts].join("\n\n")
}

/** A rolldown plugin that writes out the licence of each library with code in the bundle. */
export const licenses = () => ({
  name: "licenses",
  generateBundle(_options, bundle) {
    const folders = Object.values(bundle)
      .flatMap((chunk) => Object.entries(chunk.modules ?? {}))
      .filter(([, module]) => module.renderedLength > 0)
      .flatMap(([id]) => /^\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? [])
    const notices = [...new Set([...new Set(folders)].map(notice))].sort()
    this.emitFile({
      type: "asset",
      fileName: "THIRD-PARTY-LICENSES.txt",
      source: `${["c3's bundle holds code from these libraries.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`,
    })
  },
})
