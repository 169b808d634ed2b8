// Wires dcode to c3.
import { homeOf } from "@c3/util/Files"
import { join } from "node:path"
import { fileInstaller, mcpServer } from "../shared/FileInstaller.ts"

const SKILLS = [
  {
    name: "c3-attach",
    description: "Attach this session to a chat topic through c3",
    steps:
      "Call `c3_attach`. If the user wrote anything after the skill's name, pass exactly that as `expr`; otherwise pass no arguments. If the result is a proposal, show the choices and let the user pick. If messages are waiting and none is pushed to you, read them with `c3_fetch_queue`.",
  },
  {
    name: "c3-fetch",
    description: "Read the chat messages that c3 holds for this session",
    steps:
      'Call `c3_fetch_queue`, with the number that the user gave as `limit`, or else "all". Act on the messages in order, and answer them with `c3_reply`.',
  },
  {
    name: "c3-topics",
    description: "List c3's chat topics, and which session holds each",
    steps: "Call `c3_topics` and show the list as it is. Do not attach to any topic.",
  },
]

const folderOf = (env: NodeJS.ProcessEnv): string => join(homeOf(env), ".deepagents")

export const dcodeInstaller = fileInstaller({
  host: "dcode",
  label: "dcode",
  program: "dcode",
  folder: folderOf,
  parts: (paths, env) => [
    mcpServer(join(folderOf(env), ".mcp.json"), paths, ["--host", "dcode"]),
    ...SKILLS.map(({ name, description, steps }) => ({
      path: join(folderOf(env), "agent", "skills", name, "SKILL.md"),
      text: `---\nname: ${name}\ndescription: ${description}\n---\n\n${steps}\n`,
    })),
  ],
  afterInstall: [
    "Start dcode with DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET=1, or messages wait until you run /skill:c3-fetch.",
    "Then attach with /skill:c3-attach.",
  ],
})
