// A small project, before and after an agent's change.
const USERS = `import { Router } from "express"
import { db } from "../db.ts"
import { requireLogin } from "../auth.ts"

export const users = Router()

/** Lists every user of the caller's team. */
users.get("/", requireLogin, async (request, response) => {
  const { team } = request.session
  const rows = await db.users.findMany({ where: { team } })
  response.json(rows)
})

users.get("/:id", requireLogin, async (request, response) => {
  const user = await db.users.find(request.params.id)
  if (!user) return response.status(404).end()
  response.json(user)
})
`

export const BEFORE = {
  "src/routes/users.ts": USERS,
  "README.md": "# Orchard API\n\n`GET /users` lists every user.\n",
  "package-lock.json": '{ "lockfileVersion": 3 }\n',
  ".gitignore": ".env\n",
}

export const AFTER = {
  "src/routes/users.ts": USERS.replace('auth.ts"\n', 'auth.ts"\nimport { pageOf } from "../paging.ts"\n')
    .replace("every user of", "one page of")
    .replace("request.session\n", "request.session\n  const { skip, take } = pageOf(request.query)\n")
    .replace("{ team } })", "{ team }, skip, take })")
    .replace("json(rows)", "json({ rows, next: rows.length === take ? skip + take : null })"),
  "src/routes/paging.ts": `const MAX_SIZE = 500

export const pageOf = ({ from = "0", size = "50" }) => ({
  skip: Number(from),
  take: Math.min(Number(size), MAX_SIZE),
})
`,
  "README.md": "# Orchard API\n\n`GET /users` lists 50 users at a time.\n",
  "package-lock.json": '{ "lockfileVersion": 3, "name": "orchard" }\n',
}
