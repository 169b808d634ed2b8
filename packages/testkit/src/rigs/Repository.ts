import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

const env = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  ...Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((role) => [
      [`GIT_${role}_NAME`, "Operator"],
      [`GIT_${role}_EMAIL`, "operator@example.com"],
    ]),
  ),
}

/** A folder, as a person would handle it. */
export const folderAt = (path: string) => {
  const git = (...args: Array<string>) =>
    execFileSync("git", args, { cwd: path, env, encoding: "utf8", stdio: "pipe" }).trimEnd()
  const write = (files: Record<string, string>, mode?: number) => {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true })
      writeFileSync(join(path, name), text, { mode })
    }
  }
  return {
    path,
    git,
    write,
    read: (name: string) =>
      existsSync(join(path, name)) ? readFileSync(join(path, name), "utf8") : undefined,
    commit: (files: Record<string, string>) => {
      write(files)
      git("add", "--all")
      git("commit", "-qm", `Change ${Object.keys(files).join()}`)
    },
    /** Everything about the checkout that a failed merge must leave alone. */
    snapshot: () =>
      ["show-ref --head", "status --porcelain --ignored", "diff HEAD", "worktree list"].map((line) =>
        git(...line.split(" ")),
      ),
  }
}

/** Makes the folder a repository on `main`, with one commit. */
export const repositoryAt = (path: string, files: Record<string, string> = { "a.txt": "one\n" }) => {
  const folder = folderAt(path)
  folder.git("init", "-q", "-b", "main")
  folder.commit(files)
  return folder
}
