// Looks at a checkout's files themselves, and never follows a link.
import { type BigIntStats, constants } from "node:fs"
import { lstat, open, readlink } from "node:fs/promises"
import { bytesOf } from "./Names.ts"

/** Git looks this far for a NUL byte too. */
const SNIFFED = 8000

export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFFED).includes(0)

export const statsOf = (root: string, path: string): Promise<BigIntStats | undefined> =>
  lstat(bytesOf(`${root}/${path}`), { bigint: true }).catch(() => undefined)

/** Changes whenever the file does, since no program can set its change time back. */
export const stampOf = (stats: BigIntStats | undefined): string =>
  stats ? [stats.size, stats.ctimeNs, stats.ino].map((it) => it.toString(36)).join(".") : "gone"

/** The start of a file, or the target of a link. Undefined for anything else, and if it cannot be read. */
export const startOf = async (
  root: string,
  path: string,
  stats: BigIntStats | undefined,
  limit: number,
): Promise<Buffer | undefined> => {
  const where = bytesOf(`${root}/${path}`)
  try {
    if (stats?.isSymbolicLink()) return await readlink(where, "buffer")
    if (!stats?.isFile()) return undefined
    const file = await open(where, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    const buffer = Buffer.allocUnsafe(Math.min(Number(stats.size), limit))
    const { bytesRead } = await file.read(buffer, 0, buffer.length, 0).finally(() => file.close())
    return buffer.subarray(0, bytesRead)
  } catch {
    return undefined
  }
}

export const countLines = (bytes: Buffer): number => {
  let lines = 0
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) lines++
  return lines + (bytes.length > 0 && bytes.at(-1) !== 10 ? 1 : 0)
}
