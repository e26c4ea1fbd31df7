// The data that cli/eval/results/ puts into the report. Only tsc reads this file.

/**
 * @typedef {[number, number] | null} Interval
 * @typedef {{run: string, model: string | null, agent: string | null, tasks: number,
 *   trials: number, samples: number, graded_tasks: number, graded_trials: number,
 *   null_trials: number, mean_reward: number | null, interval: Interval,
 *   pass_at: Record<string, number | null>, pass_at_tasks: Record<string, number>,
 *   usd: number | null, tokens: {input: number, output: number}, estimated: boolean,
 *   seconds: number}} RunSummary
 * @typedef {{run: string, baseline: string, tasks: number, difference: number | null,
 *   interval: Interval, wins: number, losses: number, ties: number}} Comparison
 * @typedef {{name: string, runs: RunSummary[], comparisons: Comparison[], tasks: string[],
 *   causes: string[]}} Overview
 * @typedef {{index: number, id: string, run: number, task: number, sample: number,
 *   reward: number | null, usd: number | null, tokens: number, seconds: number,
 *   cause: number | null}} Trial `run`, `task` and `cause` are indexes in the overview
 */

/**
 * @typedef {{omitted?: number, turn?: number, source?: string, message?: string,
 *   reasoning_content?: string, extra?: {rewound?: boolean},
 *   tool_calls?: {tool_call_id: string, function_name: string, arguments: unknown}[],
 *   observation?: {results: {source_call_id: string, content: string}[]}}} TrialStep
 * @typedef {{status?: number, timed_out: boolean, seconds: number, error?: string,
 *   rewards?: string, output?: string}} Grade
 * @typedef {{status: string, reason?: string, grade?: Grade, steps: TrialStep[],
 *   no_steps?: string, patch?: string, no_patch?: string, is_cut: boolean}} TrialDetails
 */
