import { expect, test } from "vitest"
import { copilotCardFor } from "./Cards.ts"

const cardFor = (type, data) => copilotCardFor({ key: "k", type, data }, "/orchard")
const form = (properties, more = {}) => ({ message: "Which?", requestedSchema: { properties }, ...more })

test("a command's card says where it runs, and why Copilot asks", () => {
  const { request } = cardFor("permission", {
    permissionRequest: {
      kind: "shell",
      fullCommandText: "touch y",
      resolvedWorkingDirectory: "/far away",
      requestSandboxBypass: true,
    },
    promptRequest: { kind: "path", paths: ["y"] },
  })
  expect(request.input).toBe("cd '/far away' && touch y")
  expect(request.warning).toMatch(/outside the sandbox.*outside the project: y/)
})

test("a kind of request that c3 does not know shows every field, and one that it cannot read has no card", () => {
  const { request, use } = cardFor("permission", {
    permissionRequest: { kind: "url", url: "https://a.example" },
  })
  expect([request.tool, request.input, use.action]).toEqual([
    "url",
    "url: https://a.example",
    { kind: "other" },
  ])
  expect(cardFor("permission", { renamed: {} })).toBeUndefined()
})

test("a form's answers go back as the values behind its labels", () => {
  const card = cardFor(
    "elicitation",
    form({
      water: { type: "boolean" },
      trees: { type: "array", items: { anyOf: [{ const: "p", title: "Pear" }] } },
      note: { type: "string" },
    }),
  )
  expect(card.answerWith({ choice: "answer", answers: [["No"], ["Pear"], ["Soon"]] }).params.result).toEqual({
    action: "accept",
    content: { water: false, trees: ["p"], note: "Soon" },
  })
  expect(card.answerWith({ choice: "skip" }).params.result).toEqual({ action: "decline" })
})

test("an MCP server's form, and one with a number, are left to the desk", () => {
  expect(cardFor("elicitation", form({ key: { type: "string" } }, { elicitationSource: "vault" }))).toBe(
    "a form",
  )
  expect(cardFor("elicitation", form({ rows: { type: "integer" } }))).toBe("a form")
})
