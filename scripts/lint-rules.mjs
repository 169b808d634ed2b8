// c3's own lint rules: the direction of imports, and where SQL may stand.
import { dirname, relative, resolve, sep } from "node:path"

/** Core's folders from the bottom up. Each imports only those before it. */
const CORE = [
  "ports",
  "runtime",
  "store",
  "routes",
  "sessions",
  "outbound",
  "prompts",
  "inbound",
  "turns",
  "status",
]

const BASE = ["util", "core"]
/** What a feature's commands need, to print and to reach the broker. */
const FEATURE = [...BASE, "client"]

/** What each package may import: whole packages, or folders of them. One that is not here may import any but testkit. */
const PACKAGES = {
  adapter: ["util/system/Platform"],
  util: [],
  "fake-telegram": [],
  guard: ["util"],
  core: ["util"],
  client: [...BASE, "adapter"],
  ipc: BASE,
  machines: [
    ...FEATURE,
    "adapter",
    "ipc/wire/Frames",
    "ipc/ControlServer",
    "agents/Launcher",
    "agents/SshAgent",
  ],
  telegram: FEATURE,
  webchat: FEATURE,
  speech: FEATURE,
  // A host reaches core's services only through its `HostLink` or `Launch`. The store is for its own tables.
  hosts: ["util", "guard", "client", "core/ports", "core/runtime", "core/store"],
  agents: [...FEATURE, "guard", "hosts/Hosts"],
  controls: [...FEATURE, "agents"],
  work: [...FEATURE, "agents", "machines"],
  review: [...FEATURE, "guard", "agents", "controls", "work"],
  away: [...FEATURE, "agents", "machines", "work"],
  overview: [...FEATURE, "webchat", "agents", "controls", "work", "review", "away", "machines"],
  // Setup and the doctor reach features through `Feature`. These are for the sockets, uninstalling and the trash.
  ops: [...FEATURE, "adapter", "ipc/Feature", "hosts/Hosts", "work/Purge", "work/tasks/WorktreeTrash"],
  "import-go": [...FEATURE, "adapter", "hosts", "telegram"],
  demo: [...FEATURE, "adapter", "fake-telegram", "webchat/Api"],
  web: [
    "util/markdown",
    "util/Text",
    "core/ports",
    "webchat/Protocol",
    "controls/Api",
    "overview/Api",
    "review/Api",
    "review/AreaNames",
  ],
}

/** Turns a file into a name such as `core/store/Store`, if it is a package's source. */
const moduleOf = (file) =>
  /^(?:packages|apps)\/([^/]+)\/src(\/.+)\.tsx?$/
    .exec(relative(resolve(import.meta.dirname, ".."), file).replaceAll(sep, "/"))
    ?.slice(1)
    .join("")

const isWithin = (name, folder) => name === folder || name.startsWith(`${folder}/`)

const findBreach = (from, to) => {
  const [[own, ownFolder], [other, otherFolder]] = [from.split("/"), to.split("/")]
  if (own === other) {
    // The files at the top of core compose its folders.
    const level = (folder) => (CORE.includes(folder) ? CORE.indexOf(folder) : CORE.length)
    return (
      own === "core" &&
      level(otherFolder) > level(ownFolder) &&
      `core/${ownFolder} is below core/${otherFolder}.`
    )
  }
  const allowed = PACKAGES[own]
  if (!allowed) return other === "testkit" && "Only tests import testkit."
  return (
    !allowed.some((it) => isWithin(to, it)) && `${own} may import only: ${allowed.join(", ") || "itself"}.`
  )
}

const direction = {
  create: (context) => {
    const from = moduleOf(context.filename)
    const check = ({ source }) => {
      const path = source?.value
      if (typeof path !== "string") return
      const to = path.startsWith(".")
        ? moduleOf(resolve(dirname(context.filename), path))
        : /^@c3\/(.+)/.exec(path)?.[1]
      const breach = from && to && findBreach(from, to)
      if (breach) context.report({ node: source, message: `Cannot import ${to}: ${breach}` })
    }
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    }
  },
}

const STATEMENT =
  /^\s*(select\s[^]*\bfrom|insert\s+(or \w+ )?into|update\s+(or \w+ )?\w+\s+set|delete\s+from)\s/

const sqlInRepos = {
  create: (context) => {
    if (/(Repo|Tables)\.ts$/.test(context.filename)) return {}
    const check = (node, text) => {
      if (STATEMENT.test(text))
        context.report({ node, message: "SQL belongs in its table's module, whose name ends in Repo." })
    }
    return {
      TemplateLiteral: (node) => check(node, node.quasis.map(({ value }) => value.raw).join("x")),
      Literal: (node) => check(node, String(node.value)),
    }
  },
}

export default { meta: { name: "c3" }, rules: { direction, "sql-in-repos": sqlInRepos } }
