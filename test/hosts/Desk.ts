// A desk with the real Claude Code and Codex installed, where a test opens a terminal of either in the same way.
import { openTerminal } from "@c3/testkit/Terminal"
import { appendFileSync, existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { bash, claudeWorld, editJsonFile } from "./ClaudeCode.ts"
import { addCodex, codexSteps } from "./Codex.ts"

const FIX_ISSUE =
  "---\nname: fix-issue\ndescription: Fixes an issue\n---\nWrite a failing test before you fix the issue."

const addSkill = (world, host) =>
  writeFileSync(join(world.folder(`home/${host}/skills/fix-issue`), "SKILL.md"), FIX_ISSUE)

const claudeAt = ({ world, plans, model }) => ({
  label: "Claude Code",
  plans,
  model,
  dialog: "Do you want to proceed?",
  run: (command, description) => bash(command, { description }),
  open: async (cwd) => {
    editJsonFile(join(world.env.CLAUDE_CONFIG_DIR, ".claude.json"), ({ projects }) => {
      projects[cwd] = { ...projects[cwd], hasTrustDialogAccepted: true }
    })
    const command = [join(world.bin, "claude"), "--permission-mode", "manual"] as const
    const terminal = await openTerminal({ command, cwd, env: world.env })
    world.onClose(() => terminal.close())
    await terminal.waitFor("mode on")
    return { ...terminal, type: (line) => terminal.enter(line) }
  },
})

const codexAt = ({ plans, model, home, open, ask }) => {
  const trusted = new Set()
  return {
    label: "Codex",
    plans,
    model,
    ask,
    dialog: "Yes, proceed",
    run: (command, justification) => {
      const [{ name, input }] = codexSteps.escalated(command).calls
      return codexSteps.call(name, { ...input, justification })
    },
    open: (cwd) => {
      if (!trusted.has(cwd))
        appendFileSync(join(home, "config.toml"), `\n[projects."${cwd}"]\ntrust_level = "trusted"\n`)
      trusted.add(cwd)
      return open("-C", cwd)
    },
  }
}

/** `chat` is the group's General, or with `hasGroup: false`, a private chat whose topics are on. */
export const startDesk = async (onClose, { hasGroup = true } = {}) => {
  const claude = await claudeWorld({ install: false, daemon: false, subscription: true })
  const { world } = claude
  onClose(() => world.close())
  const { config, telegram } = world
  delete config.board
  if (!hasGroup) {
    telegram.settings.privateTopics = true
    config.allowlist.groups = []
    Object.assign(config.channels.telegram, { groups: {}, topics: [], default_group: undefined })
  }
  world.writeConfig(config)
  await world.startDaemon()
  const { code, stderr } = await world.run(["install", "claude"])
  if (code !== 0) throw new Error(`c3 install claude failed:\n${stderr}`)
  const codex = await addCodex(world, { more: "[tools.update_plan]\nenabled = true\n" })
  for (const host of [".claude", ".codex"]) addSkill(world, host)
  await codex.startServer()

  const project = (name) => {
    const folder = world.folder(`home/src/${name}`)
    return { folder, has: (file) => existsSync(join(folder, file)) }
  }
  return {
    world,
    chat: hasGroup ? world.forum : world.dm,
    hosts: { claude: claudeAt(claude), codex: codexAt(codex) },
    project,
  }
}
