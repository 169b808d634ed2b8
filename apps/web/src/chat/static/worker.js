// Shows notifications, and keeps a copy of the app, so that it opens while the broker is out of reach.

// The build fills this in.
const FIRST_PARTS = []
const APP = ["/", "/app.js", "/app.css", "/icon.svg", ...FIRST_PARTS]

const freshOrKept = async (request, path) => {
  const cache = await caches.open("app")
  const response = await fetch(request, { signal: AbortSignal.timeout(8000) }).catch(() => Response.error())
  if (!response.ok) return (await cache.match(path)) ?? response
  await cache.put(path, response.clone())
  return response
}

/** The parts of an earlier version would pile up. */
const dropOldParts = async () => {
  const cache = await caches.open("app")
  for (const request of await cache.keys())
    if (!APP.includes(new URL(request.url).pathname)) await cache.delete(request)
}

self.addEventListener("install", (event) => {
  event.waitUntil(caches.open("app").then((it) => it.addAll(APP)))
  void self.skipWaiting()
})
self.addEventListener("activate", (event) => event.waitUntil(dropOldParts()))
self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url)
  if (APP.includes(pathname) || pathname.startsWith("/part-"))
    event.respondWith(freshOrKept(event.request, pathname))
})

// The broker's `Notice`. Browsers require a notification for every push.
self.addEventListener("push", (event) => {
  const { title, body, conversation, waiting } = event.data.json()
  const options = {
    body,
    tag: `chat-${conversation}`,
    renotify: true,
    icon: "/icon.png",
    data: { conversation },
  }
  const badge = navigator.setAppBadge?.(waiting).catch(() => undefined)
  event.waitUntil(Promise.all([self.registration.showNotification(title, options), badge]))
})

const openConversation = async (conversation) => {
  const hash = `#/chat/${conversation}`
  const [page] = await self.clients
    .matchAll({ type: "window", includeUncontrolled: true })
    .then((all) => all.filter(({ url }) => new URL(url).pathname === "/"))
  if (!page) return self.clients.openWindow(`/${hash}`)
  page.postMessage({ hash })
  return page.focus()
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close()
  event.waitUntil(openConversation(event.notification.data.conversation))
})
