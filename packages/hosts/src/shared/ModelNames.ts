// Tells a model's id from a mistyped word, for a service that takes more models than its host can list.

/** Ids have a version, a size or a maker in them, as in `glm-4.6`, `qwen3:8b` and `openai/gpt-oss`. */
export const looksLikeModelId = (name: string): boolean => /^\S+$/.test(name) && /[\d/:-]/.test(name)
