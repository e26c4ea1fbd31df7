// The types that the modules share. Only tsc reads this file.

/**
 * @typedef {{user: string, admin: boolean, groups: string[], projects: string[], agents: string[],
 *   agents_without_project: string[], models: string[],
 *   project_limits: Record<string, {agents: string[], models: string[]}>,
 *   budget: {usd: number | null, spent: number}, shared_budgets: SharedBudget[]}} Me
 * @typedef {{group: string | null, usd: number, used_up: boolean, spent?: number}} SharedBudget
 * @typedef {{input: number, cached: number, output: number, usd: number | null}} Usage
 * @typedef {{id: string, owner: string | null}} JobName
 * @typedef {JobName & {status: string, task: string, created: number,
 *   needs?: "approval" | "question" | "plan", needs_you?: boolean}} JobBrief
 * @typedef {JobBrief & {shared: string | null, reason: string | null, turns: number, usage: Usage,
 *   model: string | null, seconds: number, project: string | null, agent: string | null}} JobRow
 * @typedef {JobRow & {seq: number, changed?: string[], left_out?: string[],
 *   warnings?: string[], approval?: Approval, pr_url?: string | null, workflows?: string[],
 *   pull_requests?: {folder: string, repo?: string, url?: string | null, error?: string}[],
 *   mode?: string, attached?: string, steerable?: boolean,
 *   check?: {commands: string[], passed: boolean} | null}} Job
 * @typedef {{id: string, tool: string, arguments: string, reason: string | null,
 *   approvers: string | null, kind?: "question" | "plan" | "client_tool"}} Approval
 * @typedef {JobBrief & {snippet: string}} Found
 * @typedef {{day: string, usd: number, input: number, output: number}} Day
 * @typedef {{usd: number, input: number, output: number, jobs: number}} Spent
 * @typedef {{from: string, to: string, user: string | null, by?: string, days: Day[],
 *   rows?: (Spent & {key: string})[], total: Spent, notes: string[]}} CostReport
 * @typedef {{quota: number, bytes: number, jobs: number, projects: number, memories: number,
 *   managed: number}} StorageUse
 */

/**
 * @typedef {{text: string, error?: boolean, status?: number, changes?: unknown[],
 *   image?: ResultImage}} CallResult
 * @typedef {{type: string, data: string, next?: ResultImage}} ResultImage
 * @typedef {{type: "call", id: string, name: string, arguments: string,
 *   normalized?: {name: string, arguments: string}}} Call
 * @typedef {Call | {type: "text" | "reasoning", text?: string}} Part
 * @typedef {{media_type: string, data: string, name?: string}} MessageImage
 * @typedef {{text: string, offset: number, call?: string, check?: boolean,
 *   setup?: boolean}} LivePiece
 * @typedef {{text: string}} Rubric
 * @typedef {{start: {task?: string, attempt?: number, images?: MessageImage[], rubric?: Rubric,
 *     settings?: {attached?: string}},
 *   base: {warnings?: string[], withheld?: string[]},
 *   reply: {parts: Part[], usage?: Usage}, result: CallResult & {call: string},
 *   changes: {changes?: unknown[]}, steer: {text: string, by?: string, images?: MessageImage[]},
 *   message: {from: string, by?: string, text: string, images?: MessageImage[], plan_mode?: boolean,
 *     rubric?: Rubric},
 *   evaluation: {ongoing?: boolean},
 *   verdict: {result: string, explanation: string, iteration: number, job?: string},
 *   settings: {attach?: string, detach?: string, mode?: string},
 *   rewind: {before: number, text: string, by: string | null, files?: string[],
 *     conflicts?: string[], changes?: unknown[]},
 *   check: {passed: boolean, text: string}, warning: {text: string}, overflow: {text?: string},
 *   recovery: {text?: string},
 *   compact: {summary?: string}, model: {model: string, chosen?: boolean},
 *   compact_request: {error?: unknown, reason?: string},
 *   end: {status: string, reason?: string, awaits_task?: boolean},
 *   answer: {approved: boolean, by: string | null, kind?: string, reason?: string | null},
 *   next: {agent: string, text: string}, tried: {kept: string, answer: string | null},
 *   resume: {}, fork: {from: string, turn: number}}} EventData
 * @typedef {{[T in keyof EventData]: {type: T, data: EventData[T]}}[keyof EventData]
 *   & {seq: number, time: number}} JobEvent
 */

/**
 * @typedef {{version: number, time: number, author: string | null, job: string | null}} Stamp
 * @typedef {Stamp & {path: string, size: number, project: string | null}} MemoryFile
 * @typedef {Stamp & {size: number, deleted: boolean, project: string | null}} Version
 * @typedef {{path: string, writable: boolean, review: boolean, name?: string}} Space
 * @typedef {Omit<Stamp, "version"> & {id: number, path: string, deleted: boolean,
 *   text: string | null, current: string | null}} Proposal
 */

/**
 * @typedef {{kind: "add" | "del" | "same" | "hunk", text: string, old?: number, new?: number,
 *   changed?: [number, number], tokens?: Token[]}} DiffRow `changed` is the range that differs
 *   from the paired row
 * @typedef {[length: number, colour: string]} Token
 * @typedef {{path: string, notes: string[], added: number, removed: number,
 *   rows: DiffRow[], fingerprint?: string}} FileDiff
 * @typedef {{id: string, path: string, text: string, quote: string[], first: number, last: number,
 *   removed: boolean, span: number, outdated?: boolean,
 *   anchor: {text: string, line: number, removed: boolean, before?: string}}} LineComment
 *   It covers `span` rows, and the last of them is its `anchor`. `first` and `last` are numbers in
 *   the new file, or in the old one if all those rows are `removed`.
 */

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | boolean | null | undefined>} Query
 * @typedef {{root: HTMLElement, name: string, query: URLSearchParams, me: Me,
 *   signal: AbortSignal}} Page `signal` is aborted when the user leaves the page
 */

/**
 * @typedef {{id: string, user: string, label: string, created: number, expires: number,
 *   used: number | null, current?: boolean}} UserToken
 * @typedef {{user: string, token: string, expires: number}} NewToken
 * @typedef {{name: string, admin: boolean, disabled: boolean, groups: string[], tokens: UserToken[],
 *   identity?: {issuer: string, suspended: string | null}}} User
 * @typedef {{name: string, members: string[], projects: string[], agents: string[]}} Group
 * @typedef {{name: string, vm: string | null, driver: string, host: string | null, state: string,
 *   job: string | null, user: string | null, kept: boolean, created: number}} Vm
 * @typedef {{n: number, time: number, job: string | null, who: string | null, what: string,
 *   data: Record<string, unknown> | null}} AuditEntry
 */
