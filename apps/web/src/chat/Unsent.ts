// Keeps unconfirmed messages and their files in IndexedDB, so that they outlive the tab.
/** A message that the broker has not yet confirmed. */
export interface Draft {
  readonly key: string
  readonly conversation: number
  readonly text: string
  readonly files: ReadonlyArray<File>
  readonly replyTo?: number | undefined
  /** Set for a voice note. */
  readonly seconds?: number | undefined
  readonly at: number
  /** Why the broker will never take it. */
  readonly refusal?: string
}

const database = new Promise<IDBDatabase>((resolve, reject) => {
  const opening = indexedDB.open("c3")
  opening.onupgradeneeded = () => opening.result.createObjectStore("unsent", { keyPath: "key" })
  opening.onsuccess = () => resolve(opening.result)
  opening.onerror = () => reject(opening.error)
})

const commit = async <A>(work: (store: IDBObjectStore) => IDBRequest<A>): Promise<A> => {
  const transaction = (await database).transaction("unsent", "readwrite")
  const asked = work(transaction.objectStore("unsent"))
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(asked.result)
    transaction.onabort = () => reject(transaction.error)
  })
}

export const unsent = {
  all: async (): Promise<Array<Draft>> =>
    (await commit<Array<Draft>>((store) => store.getAll())).sort((one, other) => one.at - other.at),
  keep: (draft: Draft): Promise<unknown> => commit((store) => store.put(draft)),
  drop: (key: string): Promise<unknown> => commit((store) => store.delete(key)),
}
