// Speaks version 1 of acc's hook protocol for one conversation of a client. It decides nothing itself.
// No call fails or hangs, whatever `acc-hook` does, because a client blocks the tool when a plugin throws.
import { spawn } from "node:child_process";

const HOOK = { program: "/path/to/acc-hook", client: "example" };
const HOOK_TIMEOUT_MS = 10_000;
const WAIT_AGAIN_AFTER_MS = 30_000;
const IS_LOGGING = process.env.ACC_LOG === "debug";

/**
 * @typedef {{tool: string, input: unknown}} Call
 * @typedef {{context?: string, deny?: string, command?: string, approve?: boolean, notice?: string, wake?: string}} Reply
 * @typedef {object} Options
 * @property {string} id
 * @property {string} cwd
 * @property {"interactive" | "one_shot" | "server"} mode
 * @property {(text: string) => unknown} show Shows a line to the person.
 * @property {(text: string) => unknown} [wake] Starts a turn with this prompt, if the client can.
 */

export class Session {
  isIdle = true;
  #options;
  /** The events reach `acc` in order, even where the client does not wait for a handler. */
  #queue = Promise.resolve();
  /** The context of a start is kept until there is a prompt or a tool's result to add it to. */
  #unread = "";
  /** @type {Map<string, Call & {call_id: string, subagent_id?: string}>} */
  #runningCalls = new Map();
  /** @type {AbortController | undefined} This is set from the end of a turn until a wake or the next turn. */
  #waiting;

  /** @param {Options} options */
  constructor(options) {
    this.#options = options;
  }

  /** @param {"new" | "resume" | "clear" | "compaction"} reason */
  start(reason) {
    return this.#send("session_start", { reason }).then((reply) => {
      this.#unread = reply.context ?? "";
    });
  }

  /**
   * Returns what to add to the prompt.
   * @param {string} prompt
   */
  async beforeTurn(prompt) {
    this.stopWaiting();
    return this.#withUnread(await this.#send("before_turn", { prompt }));
  }

  /**
   * @param {string} id
   * @param {Call} call
   * @param {string} [subagent]
   */
  async beforeTool(id, call, subagent) {
    const fields = { ...call, call_id: id, subagent_id: subagent };
    const reply = await this.#send("before_tool", fields);
    if (!reply.deny) this.#runningCalls.set(id, fields);
    return reply;
  }

  /**
   * Returns what to add to the call's result.
   * @param {string} id
   */
  async afterTool(id) {
    const call = this.#runningCalls.get(id);
    if (!call) return "";
    this.#runningCalls.delete(id);
    const reply = await this.#send("after_tool", call);
    return call.subagent_id ? (reply.context ?? "") : this.#withUnread(reply);
  }

  /**
   * Reports the end of a call that has no result to add to, unless its end is known already.
   * @param {string} id
   */
  async toolEnded(id) {
    const call = this.#runningCalls.get(id);
    if (this.#runningCalls.delete(id)) await this.#send("tool_ended", call);
  }

  async needsApproval() {
    await this.#send("needs_approval");
  }

  async working() {
    await this.#send("working");
  }

  /** Reports that the turn is over, and waits in the background for a wake. */
  async stop() {
    this.isIdle = true;
    // A client may report one end twice. A new waiter would not get a wake that the old one has just taken.
    const hasWaiter = this.#waiting !== undefined;
    this.#waiting ??= new AbortController();
    const { signal } = this.#waiting;
    await this.#send("stop");
    if (!hasWaiter) void this.#wait(signal);
  }

  stopWaiting() {
    this.isIdle = false;
    this.#waiting?.abort();
    this.#waiting = undefined;
  }

  /** @param {"quit" | "clear"} reason */
  async end(reason) {
    this.stopWaiting();
    await this.#send("session_end", { reason });
  }

  /** @param {AbortSignal} signal */
  async #wait(signal) {
    const { wake } = this.#options;
    if (signal.aborted) return;
    const reply = wake ? await runHook(this.#payload("wait"), signal) : {};
    if (signal.aborted) return;
    if (!reply) {
      setTimeout(() => this.#wait(signal), WAIT_AGAIN_AFTER_MS).unref();
      return;
    }
    this.#waiting = undefined;
    if (wake && reply.wake) await neverFailing(wake)(reply.wake);
  }

  /**
   * @param {string} event
   * @param {object} [fields]
   * @returns {Promise<Reply>}
   */
  async #send(event, fields) {
    const answered = this.#queue.then(() => runHook(this.#payload(event, fields)));
    this.#queue = answered.then(() => {});
    const reply = (await answered) ?? {};
    if (reply.notice) void neverFailing(this.#options.show)(reply.notice);
    return reply;
  }

  /**
   * @param {string} event
   * @param {object} [fields]
   */
  #payload(event, fields) {
    const { id, cwd, mode, wake } = this.#options;
    const can = ["context", "tool_context", "deny", "command", "compaction", "end"];
    if (wake) can.push("wait");
    return { protocol: 1, event, session_id: id, cwd, client: { pid: process.pid, mode, can }, ...fields };
  }

  /** @param {Reply} reply */
  #withUnread(reply) {
    const text = [this.#unread, reply.context].filter(Boolean).join("\n");
    this.#unread = "";
    return text;
  }
}

/**
 * Returns a handler that gives `undefined` where `handler` would throw.
 * @template {unknown[]} Values
 * @template Result
 * @param {(...values: Values) => Result | Promise<Result>} handler
 * @returns {(...values: Values) => Promise<Result | undefined>}
 */
export function neverFailing(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch (error) {
      if (IS_LOGGING) console.error("acc:", error);
      return undefined;
    }
  };
}

/**
 * Returns the hook's reply, or `undefined` if it gave none. A call with `until` runs until that
 * is aborted, and any other has a time limit.
 * @param {object} payload
 * @param {AbortSignal} [until]
 * @returns {Promise<Reply | undefined>}
 */
async function runHook(payload, until) {
  const signal = until ?? AbortSignal.timeout(HOOK_TIMEOUT_MS);
  try {
    const input = JSON.stringify(payload);
    const child = spawn(HOOK.program, [HOOK.client], { cwd: "/", signal, killSignal: "SIGKILL" });
    // If no descriptor is free, the child has no streams and the lines below throw. The child's own
    // error comes later, and would end the whole client if nothing listened for it.
    child.on("error", () => {});
    /** @type {Buffer[]} */
    const output = [];
    child.stdout.on("data", (chunk) => output.push(chunk));
    child.stderr.on("data", (chunk) => IS_LOGGING && process.stderr.write(chunk));
    // A hook that has died cannot be written to, and its exit code says so.
    child.stdin.on("error", () => {});
    child.stdin.end(input);
    const code = await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
    const text = Buffer.concat(output).toString();
    return code === 0 && text ? JSON.parse(text) : undefined;
  } catch (error) {
    if (IS_LOGGING && !until?.aborted) console.error("acc:", error);
    return undefined;
  }
}
