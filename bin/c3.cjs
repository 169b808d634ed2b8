#!/usr/bin/env node
// Old syntax on purpose: an outdated Node must get as far as the message below.
var version = process.versions.node.split(".").map(Number)
if (version[0] < 20 || (version[0] === 20 && version[1] < 19)) {
  console.error("c3 needs Node 20.19 or newer; this is " + process.version)
  process.exit(1)
}
if (process.argv[2] === "adapter" && process.argv.indexOf("--help") < 0) require("../dist/adapter.cjs")
else if (process.argv[2] === "hook") require("../dist/hook.cjs")
else if (process.argv[2] === "link" && /^(member|hub)$/.test(process.argv[3])) require("../dist/link.cjs")
else require("../dist/cli.cjs")
