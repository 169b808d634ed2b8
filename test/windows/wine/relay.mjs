// `relay.mjs REQUEST` stands for a Windows process, with its input, output and exit code. Windows's Node cannot use
// the Unix pipes that Wine hands on, so bridge.cjs starts the process on real ones, and the two talk over loopback.
import { spawn } from "node:child_process"
import { createServer } from "node:net"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { NODE, toWindows, WINE_ENV } from "./prefix.mjs"

const server = createServer((socket) => {
  server.close()
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`)
  send({ start: JSON.parse(process.argv[2]) })
  process.stdin
    .setEncoding("utf8")
    .on("data", (input) => send({ input }))
    .on("end", () => send({ end: true }))
  createInterface(socket).on("line", (line) => {
    const { stream, text, code } = JSON.parse(line)
    if (stream) process[stream].write(text)
    else process.stdout.write("", () => process.exit(code))
  })
}).listen(0, "127.0.0.1", () => {
  const args = [join(NODE, "node.exe"), join(import.meta.dirname, "bridge.cjs")].map(toWindows)
  spawn("wine", [...args, String(server.address().port)], { env: WINE_ENV, stdio: "ignore" }).on(
    "exit",
    (code) => {
      if (code === 0) return
      console.error(`Wine ended with ${code}.`)
      process.exit(1)
    },
  )
})
