import type { Installer } from "../shared/Installer.ts"

/** `target` is what follows "attach", and `last` says where to write. */
export const nextSteps = (wired: ReadonlyArray<Installer>, target: string, last: string): string => {
  const [first] = wired
  const attach = wired.some(({ host }) => host === "claude")
    ? ["In a project's folder, run: claude", `There, type: /c3:attach ${target}`]
    : [
        first
          ? `In a project's folder, start ${first.label}.`
          : "Connect an agent, such as: c3 install claude",
        `In a new session of it, type: attach to c3 ${target}`,
      ]
  const steps = [...attach, last].map((step, index) => `  ${index + 1}. ${step.trim()}`)
  return ["\nc3 is set up and running. Next:", ...steps].join("\n")
}
