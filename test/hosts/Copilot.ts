// The real GitHub Copilot CLI in a terminal, in its offline mode, which needs no account.
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { eventually } from "@c3/testkit/Waiting"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { extensionWorld } from "./Extensions.ts"
import { call } from "./grokBuild.ts"

export const COPILOT = join(
  CHECKOUT,
  `test/hosts/node_modules/@github/copilot-${process.platform}-${process.arch}/copilot`,
)
const CONSENT = "wants elevated permissions"

export const shell = (command, more = {}) =>
  call("bash", { command, description: "A test's command", ...more })

export const copilotWorld = async () => {
  const copilot = await extensionWorld("copilot")
  const { world, model, project } = copilot
  writeFileSync(join(world.home, ".copilot/config.json"), JSON.stringify({ trustedFolders: [project] }))
  const env = {
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`,
    COPILOT_PROVIDER_API_KEY: "dummy",
    COPILOT_MODEL: "mock",
  }

  let hasConsent = false
  const consent = async (terminal) => {
    if (hasConsent) return
    // Its first start unpacks 200 MB.
    await eventually(async () => (await terminal.screen()).includes(CONSENT), { timeoutMs: 90_000 })
    await terminal.answer(CONSENT, "2")
    hasConsent = true
  }
  const open = async (...args) => {
    const desk = await copilot.start([COPILOT, ...args], env, consent)
    return {
      ...desk,
      idle: () => desk.waitFor("? help"),
      allow: () => desk.answer("Do you want to", "Enter"),
      resume: () => open("--continue"),
    }
  }
  return { ...copilot, env, open }
}
