import type { ResponseParameters } from "grammy/types"

/** A refusal. Its message is the envelope's `description`. */
export class ApiError extends Error {
  readonly code: number
  readonly parameters: ResponseParameters | undefined

  constructor(code: number, description: string, parameters?: ResponseParameters) {
    super(description)
    this.code = code
    this.parameters = parameters
  }
}

export const badRequest = (reason: string, parameters?: ResponseParameters): ApiError =>
  new ApiError(400, `Bad Request: ${reason}`, parameters)

export const forbidden = (reason: string): ApiError => new ApiError(403, `Forbidden: ${reason}`)

export const tooManyRequests = (seconds: number): ApiError =>
  new ApiError(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds })

export const conflict = (reason: string): ApiError => new ApiError(409, `Conflict: ${reason}`)

export const otherPoller = (): ApiError =>
  conflict("terminated by other getUpdates request; make sure that only one bot instance is running")
