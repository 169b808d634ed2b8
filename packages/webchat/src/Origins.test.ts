import { Either } from "effect"
import { expect, test } from "vitest"
import { originsOf, planListening } from "./Origins.ts"

const plan = (listen, tls, publicUrl) =>
  Either.match(planListening({ listen, tls, public_url: publicUrl }), {
    onLeft: (reason) => reason,
    onRight: (found) =>
      originsOf(found, found.port)
        .map(({ origin }) => origin)
        .join(" "),
  })

test("it is plain only on loopback, and encrypted also on a tailnet", () => {
  expect(plan("LocalHost:80")).toBe("http://127.0.0.1 http://localhost")
  expect(plan("[::1]:9", false, "https://Desk.example/")).toBe(
    "https://desk.example http://[::1]:9 http://localhost:9",
  )
  expect(plan("[fd7a:115c:a1e0::1]:9", true)).toBe("https://[fd7a:115c:a1e0::1]:9")
  expect(plan("100.127.0.1:9")).toContain("unencrypted")
  for (const listen of ["0.0.0.0:9", ":9", "[::]:9", "192.168.1.2:9", "100.128.0.1:9", "desk:9"])
    expect(plan(listen, true)).toContain("loopback or Tailscale")
  for (const listen of ["8371", "127.0.0.1:70000"]) expect(plan(listen)).toContain("an address and a port")
  for (const url of ["http://desk.example", "https://desk.example/c3", "desk"])
    expect(plan("127.0.0.1:9", false, url)).toContain("https:// address with no path")
})
