// The real Pi in a terminal, offline, on a scripted model.
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { extensionWorld } from "./Extensions.ts"
import { call } from "./grokBuild.ts"

/** scripts/install-hosts.mjs fetches it where this Node is too old for Pi. */
const FETCHED_NODE = join(CHECKOUT, "node_modules/.cache/pi-node/bin/node")
const PI = [
  existsSync(FETCHED_NODE) ? FETCHED_NODE : process.execPath,
  join(CHECKOUT, "test/hosts/node_modules/.bin/pi"),
] as const

export const shell = (command) => call("bash", { command })

export const piWorld = async (options = {}) => {
  const pi = await extensionWorld("pi", options)
  const write = (name, value) => writeFileSync(join(pi.world.home, ".pi/agent", name), JSON.stringify(value))
  const models = [
    { id: "small", name: "Small Mock", contextWindow: 100_000 },
    { id: "large", name: "Large Mock", reasoning: true },
  ]
  write("models.json", {
    providers: {
      mock: { baseUrl: `${pi.model.url}/v1`, api: "openai-completions", apiKey: "dummy", models },
    },
  })
  write("settings.json", {
    defaultProvider: "mock",
    defaultModel: "small",
    compaction: { keepRecentTokens: 1 },
  })

  const open = async (...args) => {
    const desk = await pi.start([...PI, ...args], { PI_OFFLINE: "1" })
    return {
      ...desk,
      idle: () => desk.waitFor((screen) => !screen.includes("Working")),
      allow: () => desk.answer("c3 asks", "Enter"),
      resume: () => open("--continue"),
    }
  }
  return { ...pi, open }
}
