// The line of `authorized_keys` that allows a key the link and nothing else.
import { rewriteFile, tryFiles } from "@c3/util/Files"
import { readText } from "@c3/util/JsonFile"
import { shellWord } from "@c3/util/Programs"
import { Effect } from "effect"
import { mkdirSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"

export const authorizedLine = (
  program: ReadonlyArray<string>,
  peer: ReadonlyArray<string>,
  publicKey: string,
): string => {
  const command = [...program, "link", ...peer].map(shellWord).join(" ")
  return `restrict,command="${command.replaceAll('"', '\\"')}" ${publicKey} c3 link`
}

/** It takes the place of an earlier line for the same key. */
export const authorize = Effect.fnUntraced(function* (line: string, publicKey: string) {
  const path = join(homedir(), ".ssh", "authorized_keys")
  yield* tryFiles(`create ${path}`, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    writeFileSync(path, "", { flag: "a", mode: 0o600 })
  })
  const others = ((yield* readText(path)) ?? "").split("\n").filter((it) => !it.includes(publicKey))
  yield* rewriteFile(path, `${[others.join("\n").trimEnd(), line].filter(Boolean).join("\n")}\n`)
})
