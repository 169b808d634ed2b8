import Database from "better-sqlite3"
import { expect, test } from "vitest"
import { webTables } from "./Tables.ts"

test("a login from before notifications stays, and takes its subscription with it when it ends", () => {
  const database = new Database(":memory:")
  const [first, ...later] = webTables.steps
  database.exec(first.join(";"))
  database.exec("insert into web_logins values ('cookie', 'key', 1)")
  database.exec(later.flat().join(";"))
  database.exec("insert into web_push values ('cookie', 'https://push.example.com/1', 'point', 'secret')")
  database.exec("delete from web_logins")
  expect(database.prepare("select * from web_push").all()).toEqual([])
  database.close()
})
