// The languages that can be highlighted. Each grammar is loaded when it is first needed.
import type { LanguageFn } from "highlight.js"

type Language = readonly [otherNames: string, load: () => Promise<{ readonly default: LanguageFn }>]

export const LANGUAGES: Record<string, Language> = {
  bash: ["sh zsh shell console shellsession", () => import("highlight.js/lib/languages/bash")],
  c: ["h", () => import("highlight.js/lib/languages/c")],
  cpp: ["cc cxx hpp hh c++", () => import("highlight.js/lib/languages/cpp")],
  csharp: ["cs c#", () => import("highlight.js/lib/languages/csharp")],
  css: ["", () => import("highlight.js/lib/languages/css")],
  dart: ["", () => import("highlight.js/lib/languages/dart")],
  diff: ["patch", () => import("highlight.js/lib/languages/diff")],
  dockerfile: ["docker", () => import("highlight.js/lib/languages/dockerfile")],
  elixir: ["ex exs", () => import("highlight.js/lib/languages/elixir")],
  go: ["golang", () => import("highlight.js/lib/languages/go")],
  graphql: ["gql", () => import("highlight.js/lib/languages/graphql")],
  haskell: ["hs", () => import("highlight.js/lib/languages/haskell")],
  ini: ["toml cfg conf", () => import("highlight.js/lib/languages/ini")],
  java: ["", () => import("highlight.js/lib/languages/java")],
  javascript: ["js jsx mjs cjs", () => import("highlight.js/lib/languages/javascript")],
  json: ["jsonc json5 jsonl webmanifest", () => import("highlight.js/lib/languages/json")],
  kotlin: ["kt kts", () => import("highlight.js/lib/languages/kotlin")],
  lua: ["", () => import("highlight.js/lib/languages/lua")],
  makefile: ["make mk", () => import("highlight.js/lib/languages/makefile")],
  markdown: ["md mdx", () => import("highlight.js/lib/languages/markdown")],
  nix: ["", () => import("highlight.js/lib/languages/nix")],
  php: ["", () => import("highlight.js/lib/languages/php")],
  powershell: ["ps1", () => import("highlight.js/lib/languages/powershell")],
  protobuf: ["proto", () => import("highlight.js/lib/languages/protobuf")],
  python: ["py pyi", () => import("highlight.js/lib/languages/python")],
  r: ["", () => import("highlight.js/lib/languages/r")],
  ruby: ["rb gemfile rakefile", () => import("highlight.js/lib/languages/ruby")],
  rust: ["rs", () => import("highlight.js/lib/languages/rust")],
  scala: ["", () => import("highlight.js/lib/languages/scala")],
  scss: ["", () => import("highlight.js/lib/languages/scss")],
  sql: ["", () => import("highlight.js/lib/languages/sql")],
  swift: ["", () => import("highlight.js/lib/languages/swift")],
  typescript: ["ts tsx mts cts", () => import("highlight.js/lib/languages/typescript")],
  xml: ["html htm svg vue svelte", () => import("highlight.js/lib/languages/xml")],
  yaml: ["yml", () => import("highlight.js/lib/languages/yaml")],
}

/** Takes a code fence's label, or a file's path. */
export const languageOf = (hint: string): string | undefined => {
  const word = hint.toLowerCase().split(/[./]/).at(-1)
  return word
    ? Object.entries(LANGUAGES).find(
        ([name, [others]]) => name === word || others.split(" ").includes(word),
      )?.[0]
    : undefined
}
