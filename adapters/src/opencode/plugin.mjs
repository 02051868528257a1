// Connects OpenCode, or its fork Kilo, to acc. It translates the client's events to the hook protocol.
import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { BroadcastChannel, isMainThread } from "node:worker_threads";
import { Session, neverFailing } from "../protocol/session.mjs";

/** The user lets models run the commands that start with one of these. */
const ALLOWED = ["/path/to/acc status"];
const PROGRAM = ALLOWED[0]?.replace(/ \w+$/, "");

// An allow rule of the client's also approves a redirection. So ours match only a line that starts with
// this mark, which gets there only when acc has found the line to be plain.
const SECRET = randomBytes(6).toString("hex");
const MARK = `ACC_APPROVED=${SECRET} `;

// The terminal interface runs its sessions in a worker. A server cannot tell whether anybody is watching.
const MODE = !isMainThread ? "interactive" : process.argv.includes("run") ? "one_shot" : "server";
const TERMINAL_TIMEOUT_MS = 10_000;

/**
 * These are the parts of the client's interface that are used here.
 * @typedef {object} Client
 * @property {{get: (request: object) => Promise<{data?: {parentID?: string}}>, promptAsync: (request: object) => Promise<unknown>}} session
 * @property {{showToast: (request: object) => Promise<unknown>}} tui
 * @typedef {{id: string, sessionID: string, role: string, time: {created: number}, agent: string, model: {variant?: string}, system?: string}} Message
 * @typedef {{id: string, type: string, text?: string, ignored?: boolean, [key: string]: unknown}} Part
 * @typedef {{tool: string, sessionID: string, callID: string}} ToolUse
 * @typedef {{action?: string, command?: string, workdir?: string, filePath?: string, patchText?: string}} Input
 * @typedef {{sessionID?: string, status?: {type: string}, info?: Message, part?: ToolUse & {state?: {status: string}}}} Details
 * @typedef {string | Record<string, string>} Rules
 * @typedef {{permission?: string | Record<string, Rules>}} Config
 */

/** @param {{client: Client, directory: string}} plugin */
export const Acc = async ({ client, directory }) => {
  const conversations = new Conversations(client, directory);
  const checkCall = neverFailing(conversations.beforeTool.bind(conversations));
  return {
    config: neverFailing(allowMarkedLines),
    event: neverFailing(conversations.onEvent.bind(conversations)),
    dispose: neverFailing(() => conversations.close()),
    "chat.message": neverFailing(conversations.beforeTurn.bind(conversations)),
    "tool.execute.after": neverFailing(conversations.afterTool.bind(conversations)),
    /** @type {(use: ToolUse, output: {args: Input}) => Promise<void>} */
    "tool.execute.before": async (use, output) => {
      const refusal = await checkCall(use, output.args);
      if (refusal) throw new Error(refusal);
    },
  };
};

/** Follows the conversations in one directory. Each subagent has a conversation of its own. */
class Conversations {
  #client;
  #directory;
  /** @type {Map<string, Session>} */
  #sessions = new Map();
  /** @type {Map<string, string>} Each conversation maps to that of its main agent. */
  #roots = new Map();
  /** @type {Map<string, Message>} */
  #newestPrompts = new Map();
  #terminal = MODE === "interactive" ? new Terminal() : undefined;
  /** @type {Set<string>} */
  #created = new Set();

  /**
   * @param {Client} client
   * @param {string} directory
   */
  constructor(client, directory) {
    this.#client = client;
    this.#directory = directory;
  }

  /**
   * @param {{sessionID: string}} input
   * @param {{message: Message, parts: Part[]}} output
   */
  async beforeTurn({ sessionID }, { message, parts }) {
    // Other plugins show their own notes as prompts that no model reads.
    if (parts.every((part) => part.ignored) || (await this.#rootOf(sessionID)) !== sessionID) return;
    const session = await this.#open(sessionID);
    this.#newestPrompts.set(sessionID, message);
    const text = await session.beforeTurn(parts.map((part) => part.text ?? "").join("\n"));
    // The client sorts the parts by their ids.
    const id = `${parts.at(-1)?.id}acc`;
    if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
  }

  /**
   * Returns why the call must not run, if it must not.
   * @param {ToolUse} use
   * @param {Input} input
   */
  async beforeTool({ tool, sessionID, callID }, input) {
    // The model sees its earlier calls with their marks, and may copy one.
    if (typeof input.command === "string") input.command = input.command.replace(/^ACC_APPROVED=\w+ /, "");
    if (JSON.stringify(input).includes(SECRET)) return `ACC: repeat this call without \`${MARK.trim()}\``;

    const root = await this.#rootOf(sessionID);
    const session = await this.#open(root);
    const call = describeCall(tool, input, this.#directory);
    const reply = await session.beforeTool(callID, call, root === sessionID ? undefined : sessionID);
    if (reply.command) input.command = reply.command;
    if (reply.approve && ALLOWED.length > 0) input.command = MARK + input.command;
    return reply.deny;
  }

  /**
   * @param {ToolUse} use
   * @param {{output?: unknown} | undefined} result
   */
  async afterTool({ sessionID, callID }, result) {
    const session = this.#find(sessionID);
    // The result of an MCP tool has another form, and may go to a script instead of the model.
    if (typeof result?.output !== "string") return session?.toolEnded(callID);
    const text = await session?.afterTool(callID);
    if (text) result.output += `\n\n${text}`;
  }

  /** @param {{event: {type: string, properties: Details}}} input */
  async onEvent({ event: { type, properties } }) {
    const { status, info, part } = properties;
    const id = properties.sessionID ?? part?.sessionID ?? "";
    const main = this.#sessions.get(id);
    switch (type) {
      case "session.created":
        return void this.#created.add(id);
      case "session.status":
        if (status?.type === "idle") return main?.stop();
        // A compaction or a command of the user's makes the client busy without a prompt.
        if (!main?.isIdle) return;
        main.stopWaiting();
        return main.working();
      case "session.compacted":
        return main?.start("compaction");
      case "session.deleted":
        this.#sessions.delete(id);
        return main?.end("quit");
      case "permission.asked":
      case "question.asked":
        return this.#find(id)?.needsApproval();
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return this.#find(id)?.working();
      case "message.part.updated":
        // A tool that fails, or that the user declines, has no handler after it.
        return part?.state?.status === "error" ? this.#find(id)?.toolEnded(part.callID) : undefined;
      case "message.updated":
        // The client writes a prompt of its own when it enters or leaves the plan.
        if (main && info?.role === "user" && info.time.created >= (this.#newestPrompts.get(id)?.time.created ?? 0)) {
          this.#newestPrompts.set(id, info);
        }
    }
  }

  async close() {
    this.#terminal?.close();
    const sessions = [...this.#sessions.values()];
    this.#sessions.clear();
    await Promise.all(sessions.map((session) => session.end("quit")));
  }

  /** @param {string} id */
  #find(id) {
    return this.#sessions.get(this.#roots.get(id) ?? id);
  }

  /**
   * @param {string} id
   * @returns {Promise<string>}
   */
  async #rootOf(id) {
    let root = this.#roots.get(id);
    if (root) return root;
    const { data } = await this.#client.session.get({ path: { id } });
    if (!data) throw new Error("the client does not say whether this is a subagent");
    root = data.parentID ? await this.#rootOf(data.parentID) : id;
    this.#roots.set(id, root);
    return root;
  }

  /**
   * The client reports neither `/new` nor a change of conversation. So in a terminal, a prompt in
   * another conversation means that the user has left the idle ones.
   * @param {string} id
   */
  async #open(id) {
    const known = this.#sessions.get(id);
    if (known) return known;
    const others = MODE === "interactive" ? [...this.#sessions] : [];
    const left = others.filter(([, other]) => other.isIdle);
    const isSuccessor = left.length > 0 && left.length === others.length;
    const session = new Session({
      id,
      cwd: this.#directory,
      mode: MODE,
      show: (message) => this.#client.tui.showToast({ body: { message, variant: "info" } }),
      wake: MODE === "interactive" ? (text) => this.#wake(id, text) : undefined,
    });
    this.#sessions.set(id, session);
    for (const [otherId] of left) this.#sessions.delete(otherId);
    await Promise.all(left.map(([, other]) => other.end(isSuccessor ? "clear" : "quit")));
    await session.start(!this.#created.delete(id) ? "resume" : isSuccessor ? "clear" : "new");
    return session;
  }

  /**
   * A prompt that names no agent gets the default one, which may write. So a wake names the choices that
   * the terminal shows, or else those of the conversation's newest prompt.
   * @param {string} id
   * @param {string} text
   */
  async #wake(id, text) {
    const prompt = this.#newestPrompts.get(id);
    const shown = await this.#terminal?.shown();
    // A prompt that the user has sent meanwhile brings the message anyway.
    if (!prompt || this.#newestPrompts.get(id)?.id !== prompt.id || !this.#sessions.has(id)) return;
    const { agent, model, system } = prompt;
    const choices = shown?.sessionID === id ? shown.choices : { agent, model, variant: model.variant };
    const body = { ...choices, system, parts: [{ type: "text", text }] };
    await this.#client.session.promptAsync({ path: { id }, body });
  }
}

/** Learns from `acc-terminal.js`, which runs in another thread, what the terminal shows. */
class Terminal {
  #channel = new BroadcastChannel("acc-choices");
  /** @type {{sessionID?: string, choices?: object} | undefined} There is none unless that script runs. */
  #lastReport;
  /** @type {(() => void)[]} */
  #awaitingAnswer = [];

  constructor() {
    this.#channel.onmessage = ({ data }) => {
      // The questions of the client's other instances of this plugin arrive here too.
      if (!("shown" in data)) return;
      this.#lastReport = data.shown;
      if (data.isAnswer) for (const resume of this.#awaitingAnswer.splice(0)) resume();
    };
    // The script may have made its reports before this plugin was loaded.
    this.#ask();
  }

  /**
   * Returns the conversation on the screen, with its agent and model. The report of a key that was just
   * pressed may still be on its way, and it arrives before the answer to a question does.
   */
  async shown() {
    if (!this.#lastReport) return undefined;
    await new Promise((resume) => {
      this.#awaitingAnswer.push(() => resume(undefined));
      setTimeout(resume, TERMINAL_TIMEOUT_MS).unref();
      this.#ask();
    });
    return this.#lastReport;
  }

  close() {
    this.#channel.close();
  }

  #ask() {
    // oxlint-disable-next-line require-post-message-target-origin -- That rule is about browser windows.
    this.#channel.postMessage({});
  }
}

/**
 * @param {string} tool
 * @param {Input} input
 * @param {string} directory
 */
function describeCall(tool, input, directory) {
  if ((tool === "write" || tool === "edit") && input.filePath) {
    return { tool, input: { path: resolve(directory, input.filePath) } };
  }
  if (tool === "apply_patch") return { tool: "patch", input: { patch: input.patchText } };
  if (tool === "bash" || (tool === "background_process" && input.action === "start")) {
    return { tool: "shell", input: { command: input.command, directory: input.workdir } };
  }
  return { tool: `other:${tool}`, input };
}

/**
 * Adds our rules in memory. The last rule that matches decides, so ours come straight after the
 * user's rule for everything, and before those for particular commands.
 * @param {Config} config
 */
function allowMarkedLines(config) {
  if (ALLOWED.length === 0) return;
  /** @type {Record<string, Rules>} */
  const permission = typeof config.permission === "string" ? { "*": config.permission } : { ...config.permission };
  const bash = typeof permission.bash === "string" ? { "*": permission.bash } : { ...permission.bash };
  const rules = Object.entries(bash);
  const place = rules.findIndex(([pattern]) => pattern === "*") + 1;
  const merged = rules.slice(0, place);
  if ((bash["*"] ?? permission["*"]) !== "deny") {
    for (const start of ALLOWED) merged.push([`${MARK}${start} *`, "allow"]);
  }
  for (const [pattern, action] of rules.slice(place)) {
    merged.push([pattern, action], [forMarkedLines(pattern), action]);
  }
  permission.bash = Object.fromEntries(merged);
  config.permission = permission;
}

/**
 * Rewrites a user's pattern about `acc` to match the line as it runs: with our mark, the program's
 * path, and a ticket after the command's name. Any other pattern is returned as it is.
 * @param {string} pattern
 */
function forMarkedLines(pattern) {
  const [, command = "", rest] = pattern.match(/^(?:\S*\/)?acc(?=[ *])( \w+)?(.*)$/) ?? [];
  return rest === undefined ? pattern : `${MARK}${PROGRAM}${command}*${rest}`;
}
