// Loads a bundle with the code that V8 compiled for it before. Node's own compile cache needs Node 22,
// and by default it is in the temporary folder, where another user could plant code.
/// <reference lib="es2024.arraybuffer" />
import { isAscii } from "node:buffer"
import { closeSync, fstatSync, openSync, readSync, renameSync, rm, writeFileSync } from "node:fs"
import { createRequire, Module } from "node:module"
import { dirname } from "node:path"
import type { Script } from "node:vm"

const OPENING = "(function (exports, require, module, __filename, __dirname) {"
const CLOSING = "\n})"
const SUM_BYTES = 4

type Wrapped = (exports: unknown, require: unknown, module: unknown, path: string, folder: string) => void

/**
 * The memory of a resizable buffer goes back to the system when it shrinks. Freeing an ordinary one of this size
 * would make glibc keep twice as much for good.
 */
const withFile = <A>(path: string, use: (bytes: Buffer) => A, before = "", after = ""): A => {
  const file = openSync(path, "r")
  try {
    const { size } = fstatSync(file)
    const length = before.length + size + after.length
    const memory = new ArrayBuffer(length, { maxByteLength: length })
    const bytes = Buffer.from(memory, 0, length)
    bytes.write(before)
    readSync(file, bytes, before.length, size, 0)
    bytes.write(after, before.length + size)
    const result = use(bytes)
    memory.resize(0)
    return result
  } finally {
    closeSync(file)
  }
}

/** Loaded on use, as most commands never come here. */
const checksum = (data: Buffer | string, start?: number): number =>
  process.getBuiltinModule("node:zlib").crc32(data, start)

/** A cache is V8's data, then a checksum of it and its source: V8 checks only lengths, and crashes on damaged code. */
const save = (path: string, code: Buffer, sourceSum: number): void => {
  const draft = `${path}.${process.pid}`
  const sum = Buffer.alloc(SUM_BYTES)
  sum.writeUInt32BE(checksum(code, sourceSum))
  try {
    writeFileSync(draft, code)
    writeFileSync(draft, sum, { flag: "a" })
    renameSync(draft, path)
  } catch {
    // Without a cache, the next start is only slower.
    rm(draft, () => {})
  }
}

/** Uses the first of the caches that is whole, and was made from this source. */
const compile = (path: string, source: string, sourceSum: number, caches: ReadonlyArray<string>): Script => {
  const vm = process.getBuiltinModule("node:vm")
  for (const cache of caches) {
    try {
      const script = withFile(cache, (bytes) => {
        const cachedData = bytes.subarray(0, -SUM_BYTES)
        const fits = bytes.readUInt32BE(cachedData.length) === checksum(cachedData, sourceSum)
        return fits && new vm.Script(source, { filename: path, cachedData })
      })
      if (script) return script
    } catch {
      // It is missing or empty.
    }
  }
  return new vm.Script(source, { filename: path })
}

/** If no cache fits this bundle and this Node, it writes `own`, where that has a folder. */
export const requireCached = (
  path: string,
  caches: { own?: string | undefined; shipped?: string },
): unknown => {
  const [source, sourceSum] = withFile(
    path,
    (bytes) =>
      [
        bytes.toString(isAscii(bytes) ? "latin1" : "utf8"),
        checksum(bytes, checksum(process.version + process.arch)),
      ] as const,
    OPENING,
    CLOSING,
  )
  const script = compile(path, source, sourceSum, [caches.own ?? [], caches.shipped ?? []].flat())
  // The bundle's other files require it by its path.
  const require = createRequire(path)
  const module = (require.cache[path] = new Module(path))
  ;(script.runInThisContext() as Wrapped)(module.exports, require, module, path, dirname(path))
  module.loaded = true
  if (caches.own && script.cachedDataRejected !== false)
    save(caches.own, script.createCachedData(), sourceSum)
  return module.exports
}
