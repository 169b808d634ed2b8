/** One package's tables. Each step is a list of statements; a released step never changes. */
export interface Tables {
  readonly owner: string
  readonly steps: ReadonlyArray<ReadonlyArray<string>>
}
