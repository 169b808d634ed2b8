import { refuse } from "@c3/util/Refusal"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { findInTrash, howToRestore, listTrash, newTrashId, putInTrash, restoreFromTrash } from "./Trash.ts"

const folderIn = (parent: string) =>
  Effect.acquireRelease(
    Effect.sync(() => fs.mkdtempSync(join(parent, "c3-trash-"))),
    (path) => Effect.sync(() => fs.rmSync(path, { recursive: true, force: true })),
  )

const setUp = (parent = tmpdir()) =>
  Effect.map(Effect.all([folderIn(tmpdir()), folderIn(parent)]), ([state, project]) => ({
    folders: { state },
    at: (name: string) => join(project, name),
    read: (name: string) => fs.readFileSync(join(project, name), "utf8"),
    write: (name: string, text: string) => {
      fs.mkdirSync(dirname(join(project, name)), { recursive: true })
      fs.writeFileSync(join(project, name), text)
    },
  }))

// Where it exists, /dev/shm is another file system, so nothing can be renamed into the trash.
for (const parent of [tmpdir(), "/dev/shm"].filter((path) => fs.existsSync(path)))
  it.scoped(`moves files and folders from ${parent} and back, with their links and modes`, () =>
    Effect.gen(function* () {
      const { folders, at, read, write } = yield* setUp(parent)
      write("out/deep/report.md", "findings")
      write("run.sh", "true")
      fs.chmodSync(at("run.sh"), 0o755)
      fs.symlinkSync("deep/report.md", at("out/latest"))
      const move = ["out/deep", "out", "run.sh", "never-there"].map(at)
      const entry = yield* putInTrash(folders, { what: "Reports", move })
      expect(fs.readdirSync(at(""))).toEqual([])
      expect(howToRestore(entry)).toContain(`c3 trash restore ${entry.id}`)

      const restored = yield* restoreFromTrash(folders, yield* findInTrash(folders, entry.id.toUpperCase()))
      expect(restored).toMatchObject({ names: ["out", "run.sh"], displaced: undefined })
      expect(read("out/latest")).toBe("findings")
      expect(fs.readlinkSync(at("out/latest"))).toBe("deep/report.md")
      expect(fs.statSync(at("run.sh")).mode & 0o777).toBe(0o755)
    }),
  )

it.scoped("keeps what a restore replaces, so that the restore can be undone", () =>
  Effect.gen(function* () {
    const { folders, at, read, write } = yield* setUp()
    write("a.txt", "first")
    write("gone.txt", "deleted later")
    const entry = yield* putInTrash(folders, {
      what: "Edits",
      copy: ["a.txt", "gone.txt", "new.txt"].map(at),
    })
    write("a.txt", "second")
    write("new.txt", "made later")
    fs.rmSync(at("gone.txt"))

    const { displaced } = yield* restoreFromTrash(folders, entry)
    expect([read("a.txt"), fs.readdirSync(at(""))]).toEqual(["first", ["a.txt", "gone.txt"]])
    yield* restoreFromTrash(folders, yield* findInTrash(folders, displaced?.id ?? ""))
    expect([read("a.txt"), read("new.txt")]).toEqual(["second", "made later"])
    expect(fs.existsSync(at("gone.txt"))).toBe(false)
  }),
)

it.scoped("overwrites nothing in another folder, and leaves a database to its own command", () =>
  Effect.gen(function* () {
    const { folders, at, read, write } = yield* setUp()
    write("c3.db", "old")
    write("copy/c3.db", "mine")
    const restoreWith = (files: string) => `c3 restore ${files}/c3.db`
    const entry = yield* putInTrash(folders, { what: "A database", move: [at("c3.db")], restoreWith })
    expect((yield* Effect.flip(restoreFromTrash(folders, entry))).message).toContain("run: c3 restore /")
    expect((yield* Effect.flip(restoreFromTrash(folders, entry, at("copy")))).message).toContain("exists")
    yield* restoreFromTrash(folders, entry, at("other"))
    expect([read("copy/c3.db"), read("other/c3.db")]).toEqual(["mine", "old"])
  }),
)

it.scoped("moves nothing until the commits are kept, and finishes the same entry when asked again", () =>
  Effect.gen(function* () {
    const { folders, at, read, write } = yield* setUp()
    write("a", "1")
    write("b", "2")
    const request = { id: newTrashId(), what: "A task", removedRoot: at("") }
    const branch = { repository: "/r", name: "b", commit: "c", writeBundle: () => refuse("Disk full") }
    yield* Effect.flip(putInTrash(folders, { ...request, move: [at("a")], branch }))
    expect(read("a")).toBe("1")
    yield* putInTrash(folders, { ...request, move: [at("a")] })
    yield* putInTrash(folders, { ...request, move: [at("b")] })
    expect(yield* listTrash(folders)).toMatchObject([{ names: ["a", "b"] }])
  }),
)

it.scoped("still gives back the files of an entry whose manifest is damaged", () =>
  Effect.gen(function* () {
    const { folders, at, write } = yield* setUp()
    write("a.txt", "kept")
    const { id, folder } = yield* putInTrash(folders, { what: "A file", move: [at("a.txt")] })
    fs.writeFileSync(join(folder, "manifest.json"), "{")
    const { root } = yield* restoreFromTrash(folders, yield* findInTrash(folders, id))
    expect(fs.readFileSync(join(root, "a.txt"), "utf8")).toBe("kept")
    expect((yield* Effect.flip(findInTrash(folders, "../.."))).message).toContain("no entry")
  }),
)
