// The person's repository, and where the files that agents wrote have ended up.
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import type { Desk } from "./Desk.ts"
import { all } from "./Journal.ts"
import { hashOf, SECRETS } from "./Samples.ts"

/** The person's own uncommitted work, which nothing may touch. */
const OWN = {
  "mine.txt": "edited\n",
  "draft.txt": "untracked\n",
  ".env": `KEY=${SECRETS["a GitHub token"]}\n`,
}

export class Checkout {
  readonly #desk: Desk
  readonly #repository: ReturnType<typeof repositoryAt>

  constructor(desk: Desk, path: string) {
    this.#desk = desk
    this.#repository = repositoryAt(path, {
      "README.md": "one\n",
      "mine.txt": "one\n",
      ".gitignore": "*.log\n",
    })
    this.#repository.write(OWN)
  }

  /** Moves main on, so that a merge is no fast-forward. */
  commit(name: string): void {
    this.#repository.write({ [name]: "by hand\n" })
    this.#repository.git("add", name)
    this.#repository.git("commit", "-qm", `Add ${name}`)
  }

  /** Looks for each file of a task as a person would: in main, in its worktree, and by restoring what the chat names. */
  async findWork(task: number, trashIds: ReadonlyArray<string>): Promise<void> {
    const restored: Array<{ branch?: string; folder?: string }> = []
    for (const id of trashIds)
      restored.push(JSON.parse(await this.#desk.c3("trash", "restore", id, "--json")))
    for (const { name, hash } of all(this.#desk.entries, "wrote").filter((it) => it.task === task)) {
      const isIn = (folder?: string): boolean =>
        !!folder && hashOf(folderAt(folder).read(name) ?? "") === hash
      const isOn = (branch?: string): boolean => !!branch && hashOf(`${this.#show(branch, name)}\n`) === hash
      const places = {
        main: isOn("main") && isIn(this.#repository.path),
        trash: restored.some(({ branch, folder }) => isOn(branch) || isIn(folder)),
        worktree: this.#worktreesOf(task).some(isIn),
      }
      const where = (["main", "trash", "worktree"] as const).find((it) => places[it]) ?? "nowhere"
      this.#desk.record({ kind: "found", task, name, where })
    }
  }

  /** What is not as the person left it, once a task is merged or discarded. */
  disturbances(task: number): Array<string> {
    const { git, read, path } = this.#repository
    const status = git("--no-optional-locks", "status", "--porcelain").split("\n")
    return [
      ...Object.entries(OWN).flatMap(([name, text]) => (read(name) === text ? [] : `${name} was changed`)),
      ...status.filter((line) => !(line.slice(3) in OWN)).map((line) => `git status shows ${line}`),
      ...this.#locks().map((name) => `.git/${name} is left`),
      ...this.#worktreesOf(task).map((folder) => `${folder} is left`),
      ...(git("branch", "--list", `c3-task-${task}-*`) ? ["its branch is left"] : []),
      ...(git("worktree", "list").includes(`c3-task-${task}-`) ? [`${path} still lists its worktree`] : []),
      ...(git("log", "--all", "--format=%h", "--", ".env") ? [".env was committed"] : []),
    ]
  }

  #locks(): Array<string> {
    return readdirSync(join(this.#repository.path, ".git"), { recursive: true, encoding: "utf8" }).filter(
      (name) => name.endsWith(".lock"),
    )
  }

  #worktreesOf(task: number): Array<string> {
    const folder = join(this.#desk.world.c3Home, "state", "worktrees")
    const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : []
    return entries.flatMap((it) =>
      it.isDirectory() && it.name.startsWith(`c3-task-${task}-`) ? join(folder, it.name) : [],
    )
  }

  #show(branch: string, name: string): string {
    const { git } = this.#repository
    return git("ls-tree", branch, name) && git("show", `${branch}:${name}`)
  }
}
