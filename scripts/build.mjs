import { execFileSync } from "node:child_process"
import { appendFileSync, cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { build } from "rolldown"
import { buildChat } from "../apps/web/build-chat.mjs"
import { buildInbox } from "../apps/web/build-inbox.mjs"
import { licenses } from "./licenses.mjs"

rmSync("dist", { recursive: true, force: true })
const shared = {
  platform: "node",
  external: ["better-sqlite3"],
  // Some libraries' `main` is a UMD file whose `require` calls cannot be bundled.
  resolve: { mainFields: ["module", "main"] },
}
const comments = { legal: true, jsdoc: false }
// Each file costs Node time to load, and left alone the features split into some 170. Each group takes what its
// modules import and no earlier group has. What is only behind another `import()` stays apart.
const groups = [
  { name: "base", tags: ["$initial"], test: (id) => !/[\\/](main|printCommands)\.ts$/.test(id) },
  { name: "commands", test: /ops[\\/]src[\\/](daemon[\\/])?Commands\.ts$/ },
  // Memory that parsing one large file took is not given back, so the broker comes in several.
  ...["core", "telegram", "speech", "hosts", "agents", "machines", "work"].map((name) => ({
    name,
    test: new RegExp(`packages.${name}.src.*Feature\\.ts$`),
  })),
  { name: "broker", test: /[\\/]packages[\\/].*[\\/](Feature|Daemon)\.ts$/ },
]

await build({
  ...shared,
  input: { cli: "apps/cli/src/main.ts", commands: "apps/cli/src/printCommands.ts" },
  plugins: [licenses()],
  // grammY's web build looks at it, and then newer versions of Node print a warning.
  transform: { define: { localStorage: "undefined" } },
  output: {
    dir: "dist",
    entryFileNames: "[name].mjs",
    chunkFileNames: "[name]-[hash].mjs",
    comments,
    codeSplitting: { groups },
    // One emoji would make V8 hold a whole chunk as two bytes a character, which is slower to parse.
    minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
  },
})
writeFileSync("dist/commands.json", execFileSync(process.execPath, ["dist/commands.mjs"], { env: {} }))
rmSync("dist/commands.mjs")
// CommonJS spares the adapter the start-up cost of Node's module loader.
for (const [name, source] of Object.entries({ adapter: "main", hook: "hook", link: "linkMain" }))
  await build({
    ...shared,
    input: `apps/adapter/src/${source}.ts`,
    output: { file: `dist/${name}.cjs`, format: "cjs", comments },
  })
for (const [name, source] of Object.entries({
  opencode: "opencode",
  "opencode-terminal": "opencodeTerminal",
}))
  await build({
    ...shared,
    input: `apps/adapter/src/${source}.ts`,
    output: { file: `dist/${name}.mjs`, comments },
  })
// The sandbox needs node-forge only to look inside TLS, which c3 never asks of it.
const withoutForge = {
  name: "without-forge",
  resolveId: (id) => (id === "node-forge" ? "\0forge" : null),
  load: (id) => (id === "\0forge" ? "export default { asn1: {}, pki: {} }" : null),
}
await build({
  ...shared,
  input: "packages/work/src/sandbox/sandbox.mjs",
  plugins: [withoutForge, licenses()],
  output: { dir: "dist/sandbox", entryFileNames: "sandbox.mjs", comments, minify: true },
})
renameSync("dist/sandbox/sandbox.mjs", "dist/sandbox.mjs")
appendFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  `\n${readFileSync("dist/sandbox/THIRD-PARTY-LICENSES.txt", "utf8")}`,
)
rmSync("dist/sandbox", { recursive: true })
// It looks beside itself for the program that blocks Unix sockets on Linux.
const vendor = new URL("../vendor/seccomp/", import.meta.resolve("@anthropic-ai/sandbox-runtime"))
for (const arch of ["x64", "arm64"])
  cpSync(new URL(arch, vendor), `dist/vendor/seccomp/${arch}`, { recursive: true })
await buildInbox("dist/inbox.html")
await buildChat("dist/web")
if (existsSync("apps/claude-plugin/plugin"))
  cpSync("apps/claude-plugin/plugin", "dist/claude-plugin", { recursive: true })
