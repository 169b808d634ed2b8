// The adapter's entry point: the MCP server that a host starts, on stdin and stdout.
import { writeSync } from "node:fs"
import { keepConnected } from "./dialer.ts"
import { resolveFolders } from "./folders.ts"
import { encode, MAX_FRAME, readFrames } from "./frames.ts"
import { makePipe } from "./pipe.ts"

// A host that cannot be given variables passes c3's folders as arguments.
for (const word of process.argv.slice(3)) {
  const [, name, folder] = /^(C3_(?:CONFIG|STATE|RUN)_DIR)=(.+)$/.exec(word) ?? []
  if (name) process.env[name] = folder
}

const write = (line: string): void => void process.stdout.write(line)
const pipe = makePipe(write, () => dialNow())

const refuseLine = (line: string): void => {
  const [, first, last] =
    /^\{(?:"jsonrpc":"2\.0",)?"id":(0|[1-9]\d*|"[\w-]*")|"id":(0|[1-9]\d*|"[\w-]*")\}\s*$/.exec(line) ?? []
  const message =
    line.length > MAX_FRAME ? "This call is over 3 million characters. Send less." : "Parse error"
  write(
    encode({
      jsonrpc: "2.0",
      id: JSON.parse(first ?? last ?? "null") as unknown,
      error: { code: -32700, message },
    }),
  )
}

const dialNow = keepConnected(resolveFolders(process.env), process.argv[1] as string, {
  ...pipe,
  down(reason) {
    writeSync(2, `${reason}\n`)
    pipe.down(reason)
  },
})
readFrames(process.stdin, (frame) => pipe.fromHost(frame), refuseLine)
process.stdin.on("end", () => pipe.whenAnswered(() => process.stdout.write("", () => process.exit(0))))
process.stdout.on("error", () => process.exit(0))
