import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

const slow = (seconds: number) => ({ testTimeout: seconds * 1000, hookTimeout: seconds * 1000 })

// These tests mostly wait on other processes, so even two cores have room for three at once.
const workers = Math.max(3, availableParallelism() - 1)

export default defineConfig({
  test: {
    maxWorkers: workers,
    // A pool that may shrink ends workers while Vitest is replacing them, which fails the run.
    minWorkers: workers,
    // Loading Effect again for each file would take longer than the tests do. Vitest reads this only at the top.
    poolOptions: { forks: { isolate: false } },
    projects: [
      {
        test: {
          name: "unit",
          include: ["{packages,apps}/*/src/**/*.test.ts", "test/chaos/**/*.test.ts"],
          unstubEnvs: true,
          ...slow(30),
        },
      },
      { test: { name: "process", include: ["test/process/**/*.test.ts"], ...slow(90) } },
      { test: { name: "hosts", include: ["test/hosts/*.test.ts"], ...slow(180) } },
      { test: { name: "windows", include: ["test/windows/*.test.ts"], ...slow(300) } },
      { test: { name: "install", include: ["test/install/*.test.ts"], ...slow(480) } },
    ],
  },
})
