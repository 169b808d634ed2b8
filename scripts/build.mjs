import { execFileSync } from "node:child_process"
import { appendFileSync, cpSync, existsSync, readFileSync, renameSync, rmSync } from "node:fs"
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

const escapeWide = (text, wrap) =>
  text.replace(/[^\0-~]+/g, (run) =>
    wrap(run.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)),
  )
// `asciiOnly` leaves raw templates and comments as they are.
const restInAscii = {
  name: "rest-in-ascii",
  generateBundle(_options, { "program.cjs": chunk }) {
    chunk.code = chunk.code
      .replace(/String\.raw`[^`\n]*`/g, (raw) => escapeWide(raw, (escaped) => `\${"${escaped}"}`))
      .replace(/\/\*!.*\*\//g, (comment) => escapeWide(comment, (escaped) => escaped))
  },
}

// CommonJS, because V8's code cache can be used only for that, and it spares the cost of Node's module loader.
await build({
  ...shared,
  input: { program: "apps/cli/src/Program.ts" },
  plugins: [licenses(), restInAscii],
  // Some lazy modules are in the broker's file anyway, because it needs them too.
  checks: { ineffectiveDynamicImport: false },
  // grammY's web build looks at it, and then newer versions of Node print a warning.
  transform: { define: { localStorage: "undefined" } },
  preserveEntrySignatures: "allow-extension",
  output: {
    dir: "dist",
    format: "cjs",
    strict: true,
    dynamicImportInCjs: false,
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name]-[hash].cjs",
    comments,
    // All that a broker needs to start is one file: a call into another goes through a getter, which is slow.
    codeSplitting: { groups: [{ name: "program", test: /[\\/](Program|Daemon)\.ts$/ }] },
    // One emoji would make V8 hold a whole chunk as two bytes a character, which is slower to parse.
    minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
  },
})
for (const [name, source] of Object.entries({ cli: "main", finish: "finishBuild" }))
  await build({
    ...shared,
    input: `apps/cli/src/${source}.ts`,
    output: { file: `dist/${name}.cjs`, format: "cjs", strict: true, comments },
  })
execFileSync(process.execPath, ["dist/finish.cjs"], { env: {}, stdio: "inherit" })
rmSync("dist/finish.cjs")
for (const [name, source] of Object.entries({ adapter: "main", hook: "hook", link: "linkMain" }))
  await build({
    ...shared,
    input: `apps/adapter/src/${source}.ts`,
    output: { file: `dist/${name}.cjs`, format: "cjs", comments },
  })
for (const [name, source] of Object.entries({
  opencode: "opencode",
  "opencode-terminal": "opencodeTerminal",
  "pi-extension": "pi",
  "copilot-extension": "copilot",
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
