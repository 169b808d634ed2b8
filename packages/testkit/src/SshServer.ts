// A real OpenSSH server on loopback, whose logins land in a sandbox with a bare PATH.
import { execFileSync, spawn } from "node:child_process"
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { type AddressInfo, createServer, type Socket } from "node:net"
import { userInfo } from "node:os"
import { join } from "node:path"
import { LAUNCHER, type Sandbox } from "./Sandbox.ts"

export const makeKey = (path: string) => {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path], {
    env: { PATH: "/usr/bin:/bin" },
  })
  return readFileSync(`${path}.pub`, "utf8")
}

/** Puts c3 and Node where only a login shell finds them, as a version manager does, with a greeting on the way. */
export const installForLogin = (box: Sandbox) => {
  symlinkSync(LAUNCHER, join(box.bin, "c3"))
  writeFileSync(join(box.home, ".profile"), `echo "Welcome back"\nPATH=${box.bin}:$PATH\n`)
  writeFileSync(join(box.home, ".bashrc"), 'printf "Last login: today"\n')
}

/**
 * Lets `client` log in to `server`. Each connection gets its own `sshd -i`, so the test owns the port and can cut or
 * freeze what passes it. `ssh` is the value for `--ssh`, and `target` the host's name in that config.
 */
export const serveSsh = async (server: Sandbox, client: Sandbox, { wrap = [] as Array<string> } = {}) => {
  const [theirs, ours] = [mkdtempSync(join(server.root, "sshd-")), client.folder("ssh")]
  const authorizedKeys = join(server.home, ".ssh", "authorized_keys")
  mkdirSync(join(server.home, ".ssh"), { recursive: true, mode: 0o700 })
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true })
  const hostKey = makeKey(join(theirs, "host"))
  writeFileSync(authorizedKeys, makeKey(join(ours, "id")), { flag: "a" })
  const variables = Object.entries({ ...server.env, PATH: "/usr/bin:/bin" }).map((pair) => pair.join("="))
  writeFileSync(
    join(theirs, "config"),
    `HostKey ${theirs}/host
     AuthorizedKeysFile ${authorizedKeys}
     StrictModes no
     UsePAM no
     PasswordAuthentication no
     KbdInteractiveAuthentication no
     PermitUserRC no
     SetEnv ${variables.join(" ")}`,
  )

  const sockets = new Set<Socket>()
  let isDown = false
  const listener = createServer({ noDelay: true }, (socket) => {
    if (isDown) return void socket.destroy()
    const [program, ...args] = [...wrap, "/usr/sbin/sshd", "-i", "-e", "-f", join(theirs, "config")]
    const sshd = spawn(program, args, { env: {}, stdio: ["pipe", "pipe", "ignore"] })
    sockets.add(socket)
    socket
      .on("error", () => {})
      .on("close", () => (sockets.delete(socket), sshd.stdin.end(), sshd.stdout.destroy()))
    sshd.stdin.on("error", () => {})
    socket.pipe(sshd.stdin)
    sshd.stdout.pipe(socket)
  })
  await new Promise<void>((resolve) => listener.listen(0, "127.0.0.1", resolve))
  const { port } = listener.address() as AddressInfo
  const cut = () => sockets.forEach((socket) => socket.destroy())
  for (const box of [server, client]) box.onClose(() => ((isDown = true), listener.close(), cut()))

  const knownHosts = join(ours, "known_hosts")
  writeFileSync(knownHosts, `[127.0.0.1]:${port} ${hostKey}`)
  writeFileSync(
    join(ours, "config"),
    `Host server
       HostName 127.0.0.1
       Port ${port}
       User ${userInfo().username}
       IdentityFile ${ours}/id
       IdentitiesOnly yes
       IdentityAgent none
       UserKnownHostsFile ${knownHosts}
       GlobalKnownHostsFile /dev/null`,
  )
  return {
    target: "server",
    ssh: `ssh -F ${join(ours, "config")}`,
    authorizedKeys,
    knownHosts,
    /** Ends the open connections. */
    cut,
    /** While it is down, the open connections are ended and new ones dropped. */
    setDown: (down: boolean) => ((isDown = down), down && cut()),
  }
}
