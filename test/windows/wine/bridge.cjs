// The Windows end of relay.mjs. When the relay goes, this ends, and Windows ends its child.
const { spawn } = require("node:child_process")
const { connect } = require("node:net")
const { createInterface } = require("node:readline")

const socket = connect(Number(process.argv[2]), "127.0.0.1")
const send = (message) => socket.write(`${JSON.stringify(message)}\n`)
let child

const begin = ({ line: [program, ...args], cwd, env, verbatim }) => {
  child = spawn(program, args, { cwd, env, windowsHide: true, windowsVerbatimArguments: verbatim })
  child.stdin.on("error", () => {})
  for (const stream of ["stdout", "stderr"])
    child[stream].setEncoding("utf8").on("data", (text) => send({ stream, text }))
  child.on("error", (error) => send({ stream: "stderr", text: String(error) }))
  child.on("close", (code) => send({ code }))
}

createInterface(socket)
  .on("line", (line) => {
    const { start, input } = JSON.parse(line)
    if (start) begin(start)
    else if (input === undefined) child.stdin.end()
    else child.stdin.write(input)
  })
  .on("error", () => process.exit(0))
  .on("close", () => process.exit(0))
