// Notifications in real Chromium. Its own push service is out of reach, so a loopback one takes its place.
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { startPushService } from "@c3/testkit/rigs/PushService"
import { eventually } from "@c3/testkit/Waiting"
import { expect, onTestFinished, test } from "vitest"
import { standInForService, useBrowser, WIDTHS } from "./WebScreens.ts"

const start = useBrowser()

test.each(WIDTHS)(
  "on a %s, a device opts in, is notified, and a tap opens the conversation",
  async (width) => {
    const service = await startPushService()
    onTestFinished(service.close)
    const { page, context, origin, broker, run, sideList } = await start(width, {
      web: { push_origins: [service.origin] },
      context: { permissions: ["notifications"] },
    })
    const device = service.device()
    await page.evaluate(standInForService, device.subscription)
    await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined))
    const { route } = await run(broker.terminalIn("shop"))
    const list = await sideList()
    await list.getByRole("switch", { checked: false }).click()
    await list.getByRole("switch", { checked: true }).waitFor()
    await page.keyboard.press("Escape")

    await run(broker.get(Outbox).post(route, say("Ran `rm -rf build`."), { priority: "answer" }))
    const notice = await eventually(() => device.notices[0])
    expect([...device.signers]).toEqual([await page.evaluate("window.serverKey")])

    const tools = await context.newCDPSession(page)
    const registered = new Promise((resolve) =>
      tools.on(
        "ServiceWorker.workerRegistrationUpdated",
        ({ registrations: [first] }) => first && resolve(first),
      ),
    )
    await tools.send("ServiceWorker.enable")
    const [worker] = context.serviceWorkers()
    // Chromium forgets a notification that is listed while it is still being shown, so this waits for that to end.
    await worker.evaluate(() => {
      const show = self.registration.showNotification.bind(self.registration)
      self.wasShown = new Promise(
        (resolve) => (self.registration.showNotification = (...given) => show(...given).then(resolve)),
      )
    })
    const { registrationId } = await registered
    await tools.send("ServiceWorker.deliverPushMessage", {
      origin,
      registrationId,
      data: JSON.stringify(notice),
    })
    await worker.evaluate(() => self.wasShown)
    const shown = await worker.evaluate(async () => {
      const [notification] = await self.registration.getNotifications()
      // Only the browser's own events may wait, or bring a window forward.
      const tap = Object.assign(new NotificationEvent("notificationclick", { notification }), {
        waitUntil: (it) => it.catch(() => {}),
      })
      self.dispatchEvent(tap)
      return [notification.title, notification.body]
    })
    expect(shown).toEqual(["shop", "New answer"])
    await page.getByRole("heading", { name: "shop", level: 1 }).waitFor()
  },
)
