// Saves what a released build wrote as text files, and lays them out again in a new sandbox.
import { folderAt } from "@c3/testkit/rigs/Repository"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import Database from "better-sqlite3"
import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

const TOPICS = ["held", "aside", "desk", "terminal", "pears", "tasks"]
const DAY = 24 * 3600 * 1000

const folderOf = (version) => join(CHECKOUT, "test/released", version)
const databaseOf = (world) => join(world.c3Home, "state/c3.db")

/** Gives a new world the snapshot's topics, under the same ids every time. */
export const replaceTopics = (world) => {
  world.topic().delete()
  const topics = TOPICS.map((name) => world.forum.createTopic(name))
  world.telegram.updates.dropPending()
  return topics
}

const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value))

/** Triggers come last, so that loading the rows does not fire them. */
const dump = (file) => {
  const database = new Database(file)
  const schema = database
    .prepare("select type, name, sql from sqlite_schema where name not like 'sqlite_%'")
    .all()
  const tables = schema.filter(({ type }) => type === "table")
  const rowsOf = (table) => {
    const columns = database
      .pragma(`table_info(${table})`)
      .map(({ name }) => name)
      .join(", ")
    const rows = database.prepare(`select ${columns} from ${table}`).raw().all()
    return rows.map((row) => `insert into ${table} values (${row.map(literal).join(", ")})`)
  }
  const statements = [
    ...tables.flatMap(({ name, sql }) => [sql, ...rowsOf(name)]),
    "delete from sqlite_sequence",
    ...rowsOf("sqlite_sequence"),
    ...schema.filter(({ type }) => type !== "table").map(({ sql }) => sql),
  ]
  database.close()
  return statements.map((statement) => `${statement};\n`).join("")
}

/** What differs from one machine or run to the next. */
const variables = (world, webAddress) => ({
  ROOT: world.root,
  ROOT_AS_NAME: world.root.replaceAll("/", "-"),
  WEB_COOKIE: `c3_login${webAddress.split(":")[1]}`,
  TELEGRAM: world.telegram.url,
  WEB: webAddress,
  NODE: process.execPath,
  CHECKOUT: CHECKOUT.replace(/\/$/, ""),
})

/** `files` are paths inside the sandbox. `outside` is what phones, browsers and hosts remember. */
export const saveSnapshot = (version, world, { files, repository, webAddress, outside }) => {
  const general = (text) =>
    Object.entries(variables(world, webAddress)).reduce(
      (result, [name, value]) => result.replaceAll(value, `{{${name}}}`),
      text,
    )
  const write = (name, text) => writeFileSync(join(folderOf(version), name), general(text))
  const json = (value) => `${JSON.stringify(value, null, 2)}\n`
  const threads = [world.dm, ...world.forum.topics]
  mkdirSync(folderOf(version), { recursive: true })
  write("database.sql", dump(databaseOf(world)))
  write("repository.txt", `${repository.git("fast-export", "--all")}\n`)
  write(
    "files.json",
    json(Object.fromEntries(files.map((it) => [it, readFileSync(join(world.root, it), "utf8")]))),
  )
  write(
    "outside.json",
    json({
      ...outside,
      savedAt: Date.now(),
      nextUpdate: world.telegram.updates.nextId,
      lastMessageIds: [world.dm, world.forum].map(({ chat }) => chat.lastMessageId),
      worktrees: [
        ...repository
          .git("worktree", "list", "--porcelain")
          .matchAll(/^worktree (.+)\n.+\nbranch refs\/heads\/(.+)/gm),
      ]
        .slice(1)
        .map(([, path, branch]) => ({ path, branch })),
      withButtons: threads.flatMap((thread) =>
        thread.botMessages
          .filter(({ buttons }) => buttons.length > 0)
          .map(({ id, text, wire }) => ({
            topic: thread.topicId,
            id,
            text,
            reply_markup: wire.reply_markup,
          })),
      ),
    }),
  )
}

/** A world as the release left it a moment ago, with no broker running. */
export const loadSnapshot = async (version, webAddress) => {
  const world = await World.start({ daemon: false })
  replaceTopics(world)
  const stored = (name) => readFileSync(join(folderOf(version), name), "utf8")
  const { savedAt, pids } = JSON.parse(stored("outside.json"))
  const values = variables(world, webAddress)
  const ended = execFileSync("sh", ["-c", "echo $$"], { encoding: "utf8" }).trim()
  const now = Date.now()
  // Times move up to the present, or retention would in the end empty the snapshot.
  const read = (name) =>
    stored(name)
      .replace(/\b\d{13}\b/g, (time) => (Math.abs(time - savedAt) < 30 * DAY ? time - savedAt + now : time))
      .replace(new RegExp(`(?<=[:, ])(${pids.alive.join("|")})(?=[,}])`, "g"), process.pid)
      .replace(new RegExp(`(?<=[:, ])(${pids.ended.join("|")})(?=[,}])`, "g"), ended)
      .replace(/\{\{(\w+)\}\}/g, (_, variable) => values[variable])
  const outside = JSON.parse(read("outside.json"))

  const repository = folderAt(world.folder("repo"))
  repository.git("init", "-q", "-b", "main")
  execFileSync("git", ["fast-import", "--quiet"], {
    cwd: repository.path,
    env: world.env,
    input: stored("repository.txt"),
  })
  repository.git("reset", "-q", "--hard")
  for (const { path, branch } of outside.worktrees) repository.git("worktree", "add", "-q", path, branch)
  for (const [name, text] of Object.entries(JSON.parse(read("files.json")))) {
    mkdirSync(dirname(join(world.root, name)), { recursive: true, mode: 0o700 })
    writeFileSync(join(world.root, name), text, { mode: 0o600 })
  }
  new Database(databaseOf(world))
    .exec(`pragma foreign_keys = off; begin; ${read("database.sql")} commit`)
    .close()

  for (const { topic, id, ...fields } of outside.withButtons) {
    const { cloud, chat, thread } = world.forum.topics.find(({ topicId }) => topicId === topic) ?? world.dm
    chat.lastMessageId = id - 1
    cloud.post(chat, thread, cloud.bot, fields)
  }
  ;[world.dm.chat.lastMessageId, world.forum.chat.lastMessageId] = outside.lastMessageIds
  world.telegram.updates.nextId = outside.nextUpdate
  return { world, repository, outside }
}
