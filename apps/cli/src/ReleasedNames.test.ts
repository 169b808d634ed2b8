import { listTool } from "@c3/ipc/mcp/Listing"
import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { listCommands } from "./CommandList.ts"
import { features } from "./Features.ts"
import { isFlag } from "./Help.ts"

const namesOf = ({ name, synonyms = [] }) => [name, ...synonyms]

test("every command, synonym, flag, tool and argument that has been documented still exists", async () => {
  const operations = features.flatMap((it) => it.operations)
  const today = [
    ...operations.flatMap(({ chatCommands }) => chatCommands.flatMap(namesOf)).map((name) => `/${name}`),
    ...listCommands(features)
      .flatMap(({ commands }) => commands)
      .flatMap((it) => [
        ...namesOf(it),
        ...Object.values(it.params)
          .filter(isFlag)
          .map(({ name }) => `${it.name} --${name}`),
      ])
      .map((name) => `c3 ${name}`),
    ...operations
      .flatMap(({ tools }) => tools.map(listTool))
      .flatMap(({ name, inputSchema: { properties, required } }) => [
        `tool ${name}`,
        ...Object.keys(properties).map((key) => `tool ${name} ${key}${required.includes(key) ? "" : "?"}`),
      ]),
  ]
  const documented = readFileSync(new URL("../../../test/released/names.txt", import.meta.url), "utf8")
    .trim()
    .split("\n")
  expect(documented.length).toBeGreaterThan(300)
  expect(documented.filter((name) => !today.includes(name))).toEqual([])
})
