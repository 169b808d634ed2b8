import { expect, test } from "vitest"
import { contactOf, isPushService } from "./PushServices.ts"

test.each([
  ["https://fcm.googleapis.com/fcm/send/abc", true],
  ["https://web.push.apple.com/abc", true],
  ["https://updates.push.services.mozilla.com/wpush/v2/abc", true],
  ["https://wns2-par02p.notify.windows.com/w/?token=abc", true],
  ["https://push.example.com/abc", true],
  ["https://push.example.com:444/abc", false],
  ["http://fcm.googleapis.com/abc", false],
  ["https://fcm.googleapis.com:8443/abc", false],
  ["https://fcm.googleapis.com.example.org/abc", false],
  ["https://fcm.googleapis.com@example.org/abc", false],
  ["https://localhost/abc", false],
  ["not an address", false],
])("%s: %s", (endpoint, isAllowed) =>
  expect(isPushService(endpoint, ["https://push.example.com/", "nonsense"])).toBe(isAllowed),
)

test.each([
  [{ public_url: "https://office.example.ts.net/" }, "https://office.example.ts.net"],
  [{ listen: "100.64.0.7:8371", tls: true }, "https://100.64.0.7:8371"],
  [{ tls: true }, "mailto:c3@example.com"],
  [{}, "mailto:c3@example.com"],
])("the contact for %j is %s", (given, contact) =>
  expect(contactOf({ enabled: true, listen: "127.0.0.1:8371", tls: false, ...given })).toBe(contact),
)
