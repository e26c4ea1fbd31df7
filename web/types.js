// The types that the modules share. Only tsc reads this file.

/**
 * @typedef {{user: string, admin: boolean, groups: string[], projects: string[], agents: string[],
 *   agents_without_project: string[], models: string[],
 *   budget: {usd: number | null, spent: number}}} Me
 * @typedef {{input: number, cached: number, output: number, usd: number | null}} Usage
 * @typedef {{id: string, owner: string | null}} JobName
 * @typedef {JobName & {status: string, task: string, created: number}} JobBrief
 * @typedef {JobBrief & {shared: string | null, reason: string | null, turns: number, usage: Usage,
 *   model: string | null, seconds: number, project: string | null, agent: string | null}} JobRow
 * @typedef {JobRow & {seq: number, changed?: string[], left_out?: string[],
 *   warnings?: string[], approval?: Approval, pr_url?: string | null, workflows?: string[],
 *   check?: {commands: string[], passed: boolean} | null}} Job
 * @typedef {{id: string, tool: string, arguments: string, reason: string | null,
 *   approvers: string | null}} Approval
 * @typedef {JobBrief & {snippet: string}} Found
 * @typedef {{day: string, usd: number, input: number, output: number}} Day
 */

/**
 * @typedef {{text: string, error?: boolean, status?: number, changes?: unknown[],
 *   image?: ResultImage}} CallResult
 * @typedef {{type: string, data: string, next?: ResultImage}} ResultImage
 * @typedef {{type: "call", id: string, name: string, arguments: string,
 *   normalized?: {name: string, arguments: string}}} Call
 * @typedef {Call | {type: "text" | "reasoning", text?: string}} Part
 * @typedef {{start: {task: string, attempt?: number},
 *   base: {warnings?: string[], withheld?: string[]},
 *   reply: {parts: Part[], usage?: Usage}, result: CallResult & {call: string},
 *   changes: {changes?: unknown[]}, steer: {text: string}, message: {from: string, text: string},
 *   check: {passed: boolean, text: string}, warning: {text: string}, overflow: {text?: string},
 *   recovery: {text?: string},
 *   compact: {summary?: string}, model: {model: string}, end: {status: string, reason?: string},
 *   answer: {approved: boolean, by: string | null},
 *   next: {agent: string, text: string}, tried: {kept: string, answer: string | null},
 *   resume: {}, fork: {from: string, turn: number}}} EventData
 * @typedef {{[T in keyof EventData]: {type: T, data: EventData[T]}}[keyof EventData]
 *   & {seq: number, time: number}} JobEvent
 */

/**
 * @typedef {{version: number, time: number, author: string | null, job: string | null}} Stamp
 * @typedef {Stamp & {path: string, size: number, project: string | null}} MemoryFile
 * @typedef {Stamp & {size: number, deleted: boolean, project: string | null}} Version
 * @typedef {{path: string, writable: boolean, review: boolean}} Space
 * @typedef {Omit<Stamp, "version"> & {id: number, path: string, deleted: boolean,
 *   text: string | null, current: string | null}} Proposal
 */

/**
 * @typedef {{kind: "add" | "del" | "same" | "hunk", text: string, old?: number, new?: number,
 *   changed?: [number, number]}} DiffRow `changed` is the range that differs from the paired row
 * @typedef {{path: string, notes: string[], added: number, removed: number,
 *   rows: DiffRow[]}} FileDiff
 */

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | boolean | null | undefined>} Query
 * @typedef {{root: HTMLElement, name: string, query: URLSearchParams, me: Me,
 *   signal: AbortSignal}} Page `signal` is aborted when the user leaves the page
 */
